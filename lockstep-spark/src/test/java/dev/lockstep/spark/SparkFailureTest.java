package dev.lockstep.spark;

import static dev.lockstep.spark.Local.SPARK;
import static dev.lockstep.spark.Local.colours;
import static dev.lockstep.spark.Local.quick;
import static dev.lockstep.spark.Local.weights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SparkFailureTest {
  private static final AtomicInteger FAULTS = new AtomicInteger();
  private static final Queue<Long> STARTS = new java.util.concurrent.ConcurrentLinkedQueue<>();

  /** Rank 1 throws after step 13, so many times. */
  private static LockstepEstimator failing(int times) {
    FAULTS.set(times);
    STARTS.clear();
    return quick()
        .setEpochs(3)
        .setBatchSize(50)
        .setSettings("model.hidden=[8]", "checkpoint.every_steps=4", "checkpoint.keep=2")
        .setListenersFactory(
            config ->
                List.of(
                    new Listener() {
                      @Override
                      public void onStart(Training training) {
                        STARTS.add(training.steps());
                      }

                      @Override
                      public void afterStep(Training training, Report step) {
                        if (step.step() == 13
                            && training.communicator().rank() == 1
                            && FAULTS.getAndDecrement() > 0) {
                          throw new IllegalStateException("planted");
                        }
                      }
                    }));
  }

  @Test
  void theDriverRestartsFromTheLastCheckpointToTheSameBits(@TempDir Path folder)
      throws IOException {
    Dataset<Row> rows = colours(500);
    LockstepModel restarted = failing(1).fit(rows);
    assertThat(STARTS).hasSize(4).startsWith(0L, 0L).last().isIn(10L, 12L);
    assertThat(restarted.history()).hasSize(3);
    assertThat(weights(restarted, folder)).containsExactly(weights(failing(0).fit(rows), folder));
  }

  @Test
  void aLaterFitResumesFromAnyHadoopFileSystem(@TempDir Path folder, @TempDir Path blocks)
      throws IOException {
    // Hadoop's own client-side mount table, so that no path can be mistaken for a local one.
    Path disk = Files.createDirectory(folder.resolve("disk"));
    SPARK
        .sparkContext()
        .hadoopConfiguration()
        .set("fs.viewfs.mounttable.store.link./data", disk.toUri().toString());
    Dataset<Row> rows = colours(500);
    assertThatThrownBy(
            () ->
                failing(9)
                    .setMaxRestarts(1)
                    .setStagingDir(blocks.toString())
                    .setCheckpointDir("viewfs://store/data/checkpoints")
                    .fit(rows))
        .hasMessageStartingWith("rank 1 on ")
        .hasMessageContainingAll("planted", "used its 1 restart");
    assertThat(blocks).isEmptyDirectory();

    String earlier = disk.resolve("checkpoints").toFile().list()[0];
    LockstepModel resumed =
        failing(0).setResumeFrom("viewfs://store/data/checkpoints/" + earlier).fit(rows);
    assertThat(STARTS).isSubsetOf(10L, 12L);
    assertThat(CheckpointFolder.checkpointsIn(disk.resolve("checkpoints").resolve(earlier)))
        .hasSize(2);
    resumed.save("viewfs://store/data/model");
    assertThat(weights(LockstepModel.load("viewfs://store/data/model"), folder))
        .containsExactly(weights(failing(0).fit(rows), folder));
  }

  @Test
  void aResumedFitTakesItsEncodersFromTheCheckpointAndRefusesOtherRows(@TempDir Path folder)
      throws IOException {
    Dataset<Row> rows = colours(100);
    quick().setCheckpointDir(folder.resolve("all").toString()).fit(rows);
    String earlier = folder.resolve("all").toFile().listFiles()[0].toString();
    LockstepEstimator longer = quick().setEpochs(3).setVerbose(true).setResumeFrom(earlier);
    assertThatThrownBy(() -> longer.fit(rows.selectExpr("x", "colour", "1 - label as label")))
        .hasMessageContainingAll("cannot resume from", "the checksum of the rows");
    assertThat(Local.printedBy(() -> assertThat(longer.fit(rows).history()).hasSize(3)))
        .as("no column is fitted again")
        .doesNotContain("numeric, mean");
  }

  @ParameterizedTest
  @ValueSource(strings = {"job", "thread", "handed over"})
  void cancellingStopsTrainingAndRemovesTheBlocks(
      String what, @TempDir Path blocks, @TempDir Path marks) throws Exception {
    String mark = marks.resolve("pid").toString();
    LockstepEstimator endless =
        quick()
            .setEpochs(1_000_000)
            .setStagingDir(blocks.toString())
            .setListenersFactory(
                config ->
                    Local.onStart(
                        () ->
                            Disk.publish(
                                Path.of(mark),
                                draft ->
                                    Files.writeString(draft, "" + ProcessHandle.current().pid()))));
    if (what.equals("handed over")) {
      endless
          .setHosts("all")
          .setSettings(
              "model.type=mlp", "train.log_every=1000000", "train.steps_per_epoch=1000000");
    }
    CompletableFuture<Throwable> thrown = new CompletableFuture<>();
    Thread fitting =
        Daemons.start(
            "fit",
            () -> {
              SPARK.sparkContext().setJobGroup(what, "", false);
              thrown.complete(catchThrowable(() -> endless.fit(colours(100))));
            });
    while (!Files.exists(Path.of(mark)) && !thrown.isDone()) {
      Thread.sleep(20);
    }
    if (what.equals("thread")) {
      fitting.interrupt();
    } else {
      SPARK.sparkContext().cancelJobGroup(what);
    }
    assertThat(thrown.get()).hasMessageStartingWith("training was cancelled");
    assertThat(blocks).isEmptyDirectory();
    long pid = Long.parseLong(Files.readString(Path.of(mark)));
    assertThat(ProcessHandle.of(pid).filter(process -> !process.equals(ProcessHandle.current())))
        .isEmpty();
    assertThat(SparkLaunch.builder(SPARK).build().<Boolean>run(rank -> true))
        .as("the slots are free")
        .hasSize(2);
  }
}
