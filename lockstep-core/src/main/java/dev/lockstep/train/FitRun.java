package dev.lockstep.train;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.Stepper;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.Checkpointer;
import dev.lockstep.train.internal.checkpoint.RunState;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call of {@code fit} on one rank: it puts the loop's parts together, and takes them apart. */
record FitRun(
    ReplicaSettings replicaSettings, LoopSettings settings, @Nullable Dataset validation) {
  /** Makes the source, which may have something to tell the user when the run is resumed. */
  private interface SourceFactory {
    BatchSource of(Replicas replicas, Consumer<Notice> notices);
  }

  Fit onDataset(Dataset train) {
    return fit(sourceOf(train), null, null);
  }

  Fit onStream(Samples samples) {
    return fit(
        (replicas, notices) ->
            new StreamBatches(
                new BufferFeed(samples, replicas), null, settings.stepsPerEpoch(), replicas),
        null,
        null);
  }

  /** For the chief. {@code hardware} is what its own workers compute on. */
  Fit onServers(Dataset train, ServerStepper servers, Hardware.Taken hardware) {
    return fit(sourceOf(train), servers, hardware);
  }

  private SourceFactory sourceOf(Dataset train) {
    if (train instanceof SampleStream stream) {
      return (replicas, notices) ->
          new StreamBatches(
              stream.feed().apply(replicas.ranks()), stream, settings.stepsPerEpoch(), replicas);
    }
    return (replicas, notices) -> new DatasetBatches(train, settings, replicas, notices);
  }

  /** If it throws on any rank, it throws that on all. */
  private Fit fit(
      SourceFactory data, @Nullable ServerStepper servers, Hardware.@Nullable Taken hardware) {
    Group ranks = replicaSettings.join();
    try (Group owned = replicaSettings.group() == null ? ranks : null) {
      try {
        return fit(ranks, data, servers, hardware);
      } catch (RuntimeException | Error e) {
        throw ranks.raise(e);
      }
    }
  }

  private Fit fit(
      Group ranks,
      SourceFactory data,
      @Nullable ServerStepper servers,
      Hardware.@Nullable Taken hardware) {
    long validationRows = validation == null ? 0 : RowCounts.total(validation, ranks);
    Require.that(validation == null || validationRows > 0, "the validation data has no rows");
    List<Notice> notices = new ArrayList<>();
    try (Replicas replicas = new Replicas(replicaSettings, null, ranks, false);
        BatchSource source = data.of(replicas, notices::add)) {
      Dataset scored = validation == null ? null : replicas.classes().forScoring(validation);
      ReplicaStepper local = new ReplicaStepper(replicas, settings, source, scored, validationRows);
      Stepper stepper = servers != null ? onServers(servers, source) : local;
      Hardware.Taken own = hardware != null ? hardware : replicas.weights.hardware;
      Training training = new Training(replicas, settings, source, scored != null, stepper, own);
      RunWeights weights =
          new RunWeights(replicas, servers, agreedFacts(ranks, source, validationRows));
      try (RunMonitor monitor =
              new RunMonitor(training, weights, replicaSettings.optimizer().learningRate());
          Checkpointer checkpointer =
              new Checkpointer(
                  settings.checkpoints(),
                  new RunState(ranks, training.control, List.of(weights, monitor, source)));
          Signals signals = checkpointer.trapSignals()) {
        Optional<CheckpointFolder.Stored> resumed =
            checkpointer.open(training::notice, replicas::confirmNoFailure);
        notices.stream().filter(notice -> ranks.rank() == 0).forEach(training::notice);
        source.start();
        weights.start(resumed, training.steps());
        replicas.runOnAll(
            new Loop(local, stepper, training, monitor, weights, checkpointer)::runOn);
        checkpointer.throwIfSuspended();
        replicas.resumeAt(training.steps());
        return new Fit(replicas.release(), monitor.history());
      }
    }
  }

  private static Stepper onServers(ServerStepper servers, BatchSource source) {
    return source instanceof StreamBatches stream ? new StreamStepper(servers, stream) : servers;
  }

  /** What a checkpoint must match. The ranks must match in that, and in the rest of the loop. */
  private Map<String, String> agreedFacts(Group ranks, BatchSource source, long validationRows) {
    if (ranks.size() == 1 && settings.checkpoints() == null) {
      return Map.of();
    }
    Map<String, String> facts =
        settings.lastingFacts(
            source.describe(),
            Optional.ofNullable(validation).map(rows -> RowCounts.describe(rows, validationRows)));
    Map<String, String> all = new LinkedHashMap<>(facts);
    all.putAll(settings.passingFacts());
    ranks.agree(all);
    return facts;
  }
}
