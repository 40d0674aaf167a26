package dev.lockstep.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.Affinity;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.Reduction;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.Training;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real child JVMs. */
class LaunchTest {
  private static Launch.Builder launch(int procs) {
    return Launch.builder().procs(procs).jvmOptions("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");
  }

  private static Module network() {
    return Sequential.of(new Linear(3, 5), new Tanh(), new Linear(5, 1));
  }

  private static Trainer.Builder trainer(double rate) {
    return Trainer.builder()
        .model(LaunchTest::network)
        .loss(Losses.mse())
        .optimizer(Sgd.builder().learningRate(rate).build())
        .batchSize(8)
        .epochs(3);
  }

  private static Dataset data() {
    Tensor.manualSeed(1);
    Tensor x = Tensor.randn(30, 3);
    return Datasets.builder().input("x", x).label("y", x.narrow(1, 0, 1)).build();
  }

  private record FailOnce(AtomicLong first) implements Listener {
    @Override
    public void afterStep(Training training, Report step) {
      first.compareAndSet(0, step.step());
      if (step.step() == 7 && first.get() == 1 && training.communicator().rank() == 1) {
        throw new UncheckedIOException(new IOException("planted"));
      }
    }
  }

  @AfterEach
  void noProcessIsLeft() {
    assertThat(ProcessHandle.current().descendants().filter(ProcessHandle::isAlive)).isEmpty();
  }

  @Test
  void ranksGetTheirVariablesConfigSetUpAndCores(@TempDir Path logs) {
    List<List<Object>> results =
        launch(2)
            .logs(logs)
            .environment(Map.of("COMMON", "$(x) 'y'\n", "OWN", "none"))
            .environment(List.of(Map.of("OWN", "a"), Map.of()))
            .config(Map.of("scale", 3))
            .setUp(rank -> System.setProperty("scale", rank.config().get("scale").toString()))
            .build()
            .run(
                rank -> {
                  System.err.print(rank.communicator().rank() == 1 ? "to the log" : "");
                  double sum =
                      rank.communicator()
                          .allReduce(Tensor.scalar(Integer.getInteger("scale")), Reduction.SUM)
                          .item();
                  return List.of(
                      sum,
                      System.getenv("COMMON"),
                      System.getenv("OWN"),
                      System.getenv("PATH"),
                      Affinity.allowed());
                });
    assertThat(results.get(0)).startsWith(6.0, "$(x) 'y'\n", "a", System.getenv("PATH"));
    assertThat(results.get(1)).startsWith(6.0, "$(x) 'y'\n", "none");
    assertThat(logs.resolve("rank-1.log")).content().contains("to the log");
    if (Affinity.allowed().size() > 1) {
      assertThat(results.stream().<Object>flatMap(each -> ((List<?>) each.get(4)).stream()))
          .containsExactlyInAnyOrderElementsOf(Affinity.allowed());
    }
  }

  @Test
  void aRemoteRankFindsOurPathsInItsMirrorAndItsChildrenInheritNoneOfThat() {
    Launch remote = launch(1).hosts("localhost").launcher((host, command) -> command).build();
    List<String> seen =
        remote
            .run(
                rank ->
                    List.of(
                        PathMapping.of(Path.of("/data")).toString(), System.getenv().toString()))
            .get(0);
    assertThat(seen.get(0)).endsWith("/mirror/data");
    assertThat(seen.get(1)).doesNotContain(Path.of(seen.get(0)).getParent().toString());
  }

  @Test
  void aMockOfACommunicatorIsRefused() {
    Communicator mock = () -> null;
    assertThatThrownBy(() -> trainer(0.1).communicator(mock))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("must come from Communicator.join()");
  }

  @Test
  void fitThroughAnOwnLauncherStartsFromTheCallersWeightsAndHandsThemBack() {
    Module model = network();
    List<String> hosts = new CopyOnWriteArrayList<>();
    Launcher own =
        (host, command) -> {
          hosts.add(host);
          return command;
        };
    try (Fit alone =
        trainer(0.1).initialWeights(Model.of(model, Map.of())).build().fit(data(), data())) {
      History history =
          launch(2)
              .hosts("localhost")
              .launcher(own)
              .config(Map.of("rate", 0.1))
              .build()
              .fit(rank -> trainer((Double) rank.config().get("rate")), model, data(), data());
      assertThat(hosts).containsExactly("localhost");
      assertThat(history.last().metric("val_loss"))
          .isCloseTo(alone.history().last().metric("val_loss"), within(1e-5));
      model
          .state()
          .asMap()
          .forEach(
              (name, tensor) ->
                  assertThat(tensor.toFloatArray())
                      .containsExactly(
                          alone.model().module().state().get(name).toFloatArray(), within(1e-5f)));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "throws, IllegalStateException: planted",
    "halts, exited with status 9",
    "freezes, frozen"
  })
  void aFailingRankIsNamed(String fault, String message, @TempDir Path logs) {
    assertThatThrownBy(
            () ->
                launch(3)
                    .logs(logs)
                    .build()
                    .run(
                        rank -> {
                          rank.communicator().barrier();
                          if (rank.communicator().rank() == 2) {
                            switch (fault) {
                              case "throws" -> throw new IllegalStateException("planted");
                              case "halts" -> Runtime.getRuntime().halt(9);
                              default ->
                                  new ProcessBuilder(
                                          "sh", "-c", "kill -STOP " + ProcessHandle.current().pid())
                                      .start()
                                      .waitFor();
                            }
                          }
                          rank.communicator().barrier();
                          return true;
                        }))
        .hasMessageStartingWith("rank 2 on ")
        .hasMessageContainingAll(message, "rank-2.log");
  }

  @Test
  void aRestartResumesFromTheLastCheckpoint(@TempDir Path folder) {
    String checkpoints = folder.toString();
    List<Long> firstSteps =
        launch(2)
            .maxRestarts(1)
            .build()
            .run(
                rank -> {
                  AtomicLong first = new AtomicLong();

                  // With no communicator given, the trainer meets its peers by itself, as any main
                  // would.
                  trainer(0.1)
                      .checkpoints(Checkpoints.in(Path.of(checkpoints)))
                      .listener(new FailOnce(first))
                      .build()
                      .fit(data())
                      .close();
                  return first.get();
                });
    assertThat(firstSteps).containsExactly(5L, 5L);
  }

  @Test
  void badInputIsNotRetried(@TempDir Path folder) {
    String marks = folder.resolve("marks").toString();
    assertThatThrownBy(
            () ->
                launch(1)
                    .logs(folder)
                    .maxRestarts(3)
                    .build()
                    .run(
                        rank -> {
                          Files.writeString(
                              Path.of(marks),
                              "x",
                              StandardOpenOption.CREATE,
                              StandardOpenOption.APPEND);
                          return trainer(0.1).batchSize(0).build().fit(data()).history();
                        }))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("batch_size");
    assertThat(Path.of(marks)).hasContent("x");
  }

  @Test
  void whatCannotStartIsNamed(@TempDir Path logs) {
    Thread unserialisable = Thread.currentThread();
    assertThatThrownBy(() -> launch(2).build().run(rank -> unserialisable.getName()))
        .hasMessageContainingAll("serialisable", "Thread");
    assertThatThrownBy(() -> launch(2).environment(List.of(Map.of())).build())
        .hasMessageContaining("1 environment for 2 ranks");
    assertThatThrownBy(() -> launch(5).hosts("localhost:2").build())
        .hasMessageContainingAll("5 processes", "2 slots");
    Launch.Builder mute =
        launch(1).logs(logs).hosts("localhost").startTimeout(Duration.ofSeconds(1));
    assertThatThrownBy(
            () ->
                mute.launcher((host, command) -> List.of("sh", "-c", "echo no route >&2"))
                    .build()
                    .run(rank -> 1))
        .hasMessageContainingAll("localhost", "no route");
    assertThatThrownBy(
            () -> mute.launcher((host, command) -> List.of("sleep", "60")).build().run(rank -> 1))
        .hasMessageContainingAll("localhost", "did not answer within 1 s");
  }
}
