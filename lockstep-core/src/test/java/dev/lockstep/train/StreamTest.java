package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.Ranks;
import dev.lockstep.StoppedException;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.StreamBuffer;
import dev.lockstep.internal.Daemons;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StreamTest {
  private static CompletableFuture<Long> feed(StreamBuffer buffer, long source, int count) {
    return Daemons.supply(
        "feed",
        () -> {
          Dataset rows = Toy.signs(Math.max(1, count));
          long taken =
              IntStream.range(0, count)
                  .filter(
                      row ->
                          buffer.put(
                              source,
                              row,
                              rows.read(new long[] {row}).map(one -> one.select(0, 0))))
                  .count();
          buffer.end();
          return taken;
        });
  }

  private static long rows(Fit fit) {
    try (fit) {
      return fit.history().epochs().stream().mapToLong(Report::rows).sum();
    }
  }

  @Test
  void aFifoStreamReachesTheWeightsOfTheSameRowsInOrder() {
    StreamBuffer buffer = StreamBuffer.fifo(10);
    CompletableFuture<Long> fed = feed(buffer, 0, 95);
    try (Fit fit = Toy.classifier().validateEvery(4).build().fit(buffer, Toy.signs(12))) {
      Toy.assertClose(
          fit.model().module().state(),
          Toy.weights(Toy.classifier().shuffle(false), Toy.signs(95)),
          1e-6);
      assertThat(fit.history().validations()).extracting(Report::step).containsExactly(4L, 8L, 10L);
    }
    assertThat(Daemons.result(fed)).isEqualTo(95);
  }

  @Test
  void aStarvedRankHoldsUpNobodyAndAllFinishDrained() {
    assertThat(
            Ranks.run(
                3,
                world -> {
                  StreamBuffer buffer = StreamBuffer.firo(4, 3, 2);
                  Daemons.start(
                      "feed",
                      () ->
                          Daemons.result(
                              feed(buffer, world.rank(), List.of(61, 0, 2).get(world.rank()))));
                  return rows(Toy.classifier().communicator(world).build().fit(buffer))
                      + " rows, "
                      + buffer.size()
                      + " left";
                }))
        .containsOnly("126 rows, 0 left");
  }

  @Test
  void aResumeOnFewerRanksHasTheBuffersAndIgnoresWhatHasCome(@TempDir Path folder) {
    Checkpoints checkpoints = Checkpoints.in(folder).everySteps(2).resume(true);
    Ranks.run(
        2,
        world -> {
          StreamBuffer buffer = StreamBuffer.fifo(50);
          Daemons.result(feed(buffer, world.rank(), 30));
          Trainer trainer =
              Toy.classifier()
                  .communicator(world)
                  .checkpoints(checkpoints)
                  .listener(
                      Toy.afterStep(
                          (training, step) -> {
                            if (step.step() == 3 && world.rank() == 1) {
                              training.suspend();
                            }
                          }))
                  .build();
          return assertThatThrownBy(() -> trainer.fit(buffer))
              .isInstanceOf(StoppedException.class)
              .hasMessageContaining("after step 3");
        });
    StreamBuffer buffer = StreamBuffer.fifo(50);
    Daemons.result(feed(buffer, 1, 37));
    assertThat(rows(Toy.classifier().checkpoints(checkpoints).build().fit(buffer))).isEqualTo(67);
  }

  @Test
  void nobodyWaitsForEver() {
    StreamBuffer silent = StreamBuffer.fifo(5);
    assertThatThrownBy(
            () -> Toy.classifier().stepTimeout(Duration.ofSeconds(1)).build().fit(silent))
        .hasMessageContaining("the stream has given too few samples");
    assertThatThrownBy(() -> Daemons.result(feed(silent, 0, 1))).hasMessageContaining("has ended");
    StreamBuffer aborted = StreamBuffer.fifo(5);
    aborted.abort(new BadInputException("no solver"));
    assertThatThrownBy(() -> Toy.classifier().build().fit(aborted))
        .hasMessageContaining("no solver");
  }

  @Test
  void aStreamThatDrainsWithAnEpochHasAFinalCheckpoint(@TempDir Path folder) {
    StreamBuffer buffer = StreamBuffer.fifo(40);
    Daemons.result(feed(buffer, 0, 40));
    Checkpoints checkpoints = Checkpoints.in(folder).atEpochEnd(false);
    assertThat(rows(Toy.classifier().validateEvery(4).checkpoints(checkpoints).build().fit(buffer)))
        .isEqualTo(40);
    assertThat(CheckpointFolder.checkpointsIn(folder)).hasSize(1);
  }
}
