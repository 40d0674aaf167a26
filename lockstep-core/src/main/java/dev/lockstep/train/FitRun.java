package dev.lockstep.train;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.comm.internal.membership.GroupChange;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.data.internal.SharedStream;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.Stepper;
import dev.lockstep.train.internal.checkpoint.Checkpointer;
import dev.lockstep.train.internal.checkpoint.Handover;
import dev.lockstep.train.internal.checkpoint.RunState;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One call of {@code fit} on one rank: it puts the loop's parts together, and takes them apart. */
record FitRun(
    ReplicaSettings replicaSettings, LoopSettings settings, @Nullable Dataset validation) {
  /** Makes the source, which may have something to tell the user when the run is resumed. */
  private interface SourceFactory {
    BatchSource of(Replicas replicas, Consumer<Notice> notices);
  }

  Fit onDataset(Dataset train) {
    Variables variables = Variables.ofProcess();
    try (Recovery recovery = recoveryFor(train, variables).orElse(null)) {
      if (recovery == null) {
        return fit(sourceOf(train), null, null);
      }
      Placement first = ClusterEnvironments.detect(variables, Path.of(""));
      replicaSettings.requireSuits(first.size());
      return recovery.run(
          first, variables, Path.of(""), ranks -> fit(ranks, sourceOf(train), null, null));
    }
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
      return ranks.guard(() -> fit(ranks, data, servers, hardware));
    }
  }

  /** Empty unless the ranks are the trainer's own, and every one of them can read every row. */
  private Optional<Recovery> recoveryFor(Dataset train, Variables variables) {
    boolean whole =
        Stream.of(train, validation)
            .noneMatch(
                rows -> rows != null && (rows.isPartition() || rows instanceof SharedStream));
    return whole && replicaSettings.group() == null
        ? Recovery.of(variables, null, null)
        : Optional.empty();
  }

  private Fit fit(
      Group ranks,
      SourceFactory data,
      @Nullable ServerStepper servers,
      Hardware.@Nullable Taken hardware) {
    long validationRows = validation == null ? 0 : RowCounts.total(validation, ranks);
    Require.that(validation == null || validationRows > 0, "the validation data has no rows");
    List<Notice> notices = new ArrayList<>();
    ranks.recovery().takeLoss().ifPresent(notices::add);
    Optional<Handover> handover = Handover.settle(ranks);
    if (!Handover.isHeld(ranks)) {
      ranks.recovery().discard(KeptWeights.class);
    }
    ReplicaWeights models = new ReplicaWeights(replicaSettings, null, ranks, handover.isPresent());
    try (Replicas replicas = new Replicas(models, replicaSettings, ranks, false);
        BatchSource source = data.of(replicas, notices::add)) {
      Dataset scored = validation == null ? null : replicas.classes().forScoring(validation);
      ReplicaStepper local = new ReplicaStepper(replicas, settings, source, scored, validationRows);
      Stepper stepper = servers != null ? onServers(servers, source) : local;
      Hardware.Taken own = hardware != null ? hardware : models.hardware;
      Training training = new Training(replicas, settings, source, scored != null, stepper, own);
      RunWeights weights =
          new RunWeights(replicas, servers, agreedFacts(ranks, source, validationRows));
      try (RunMonitor monitor =
          new RunMonitor(training, weights, replicaSettings.optimizer().learningRate())) {
        RunState state = new RunState(ranks, training.control, List.of(weights, monitor, source));
        try (Checkpointer checkpointer = new Checkpointer(settings.checkpoints(), state);
            Signals signals = checkpointer.trapSignals()) {
          if (signals != null) {
            KeptSignal.passOn(ranks.recovery(), training.control);
          }
          tell(training, notices);
          Optional<StoredCheckpoint> resumed =
              checkpointer.open(handover, training::notice, replicas::confirmNoFailure);
          models.reclaim();
          tell(training, notices);
          Loop loop = new Loop(local, stepper, training, monitor, weights, checkpointer);
          train(
              replicas,
              state,
              () -> {
                source.start();
                weights.start(resumed, training.steps());
                replicas.runOnAll(loop::runOn);
                loop.throwIfRegrouping();
              });
          checkpointer.throwIfSuspended();
          replicas.resumeAt(training.steps());
          return new Fit(replicas.release(), monitor.history());
        }
      }
    }
  }

  /**
   * Runs the loop. If the group ends first, this rank keeps the run for the next, if it is whole.
   */
  private void train(Replicas replicas, RunState state, Runnable loop) {
    Group ranks = state.ranks();
    if (ranks.recovery().isElastic() && replicas.weights.hardware.onGpus()) {
      // An aborted sum leaves the weights in doubt, so their processes start again.
      Require.that(
          settings.checkpoints() != null,
          "on GPUs, going on without a lost rank needs checkpoints, and the job has none");
    } else {
      ranks.recovery().enable();
    }
    try {
      loop.run();
    } catch (LockstepException e) {
      boolean goesOn = e instanceof GroupChange || ranks.isRegrouping();
      if (goesOn && state.divided().isEmpty() && replicas.standAt(state.control().steps())) {
        Handover.hold(state);
        replicas.weights.keep();
      }
      throw e;
    }
  }

  private static void tell(Training training, List<Notice> notices) {
    notices.stream()
        .filter(notice -> training.communicator().rank() == 0)
        .forEach(training::notice);
    notices.clear();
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
