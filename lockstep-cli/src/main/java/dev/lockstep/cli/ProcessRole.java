package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.TfConfig;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.comm.internal.membership.ForeignLauncher;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.training.ExpectedThreads;
import dev.lockstep.jobs.internal.training.JobRun;
import dev.lockstep.jobs.internal.training.RoleRun;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.launch.internal.Shell;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.train.Listener;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * This process's own part in a training job.
 *
 * @param roles null where all processes are alike, and no platform lists them
 * @param folder the run folder, or the one in which it will be made
 */
record ProcessRole(
    Variables variables, Placement placement, @Nullable Roles roles, RoleFlags flags, Path folder) {
  private static final String BRIEF_MEETING = "5s";

  boolean trains() {
    return roles == null || roles.own().trains();
  }

  /**
   * A rank that cannot use the job still meets its peers, so that they end too, and one reports it.
   */
  <R extends FolderRun> R read(Supplier<R> reading) {
    try {
      return reading.get();
    } catch (BadInputException bad) {
      if (placement.size() == 1
          || RankMain.isLaunched()
          || (roles != null && !roles.trainers().equals(roles.tasks()))) {
        throw bad;
      }
      try (Group ranks =
          Group.join(placement, variables.with(Variables.START_TIMEOUT, BRIEF_MEETING), folder)) {
        throw ranks.detector().raise(bad);
      } catch (LockstepException told) {
        throw told instanceof BadInputException ? told : bad;
      }
    }
  }

  /** Does it, and says where the model is if this process knows. */
  void perform(FolderRun run, Progress progress, Listener other) {
    Optional<String> key = roles == null ? run.regroupsBy() : Optional.empty();
    Require.that(
        key.isPresent()
            || !variables.has(Variables.MIN_PROCS)
            || RankMain.isLaunched()
            || placement.size() == 1,
        "under "
            + placement.starter()
            + ", --min-procs needs ranks that regroup by themselves. A search, train.folds, a data service and a list of tasks need Lockstep's own launcher for it.");
    if (roles != null && run instanceof JobRun job) {
      performRole(job, roles, progress, other).ifPresent(done -> showModel(done, progress));
      return;
    }
    ClusterEnvironments.advice(variables).map(Notice::warning).ifPresent(progress::show);
    Optional<Recovery> elastic = key.flatMap(job -> Recovery.of(variables, job, run.request.out()));
    if (elastic.isEmpty()) {
      Path done;
      try (Group ranks = Group.join(placement, variables, folder)) {
        done = ranks.guard(() -> runIn(ranks, run, progress, other));
      }
      showModel(done, progress);
      return;
    }
    try (Recovery recovery = elastic.get()) {
      showModel(
          recovery.run(placement, variables, folder, ranks -> runIn(ranks, run, progress, other)),
          progress);
    }
    if (elastic.get().leavesSilentRank(placement.size()) && !RankMain.isLaunched()) {
      ForeignLauncher.endStep(variables);
    }
  }

  private static Path runIn(Group ranks, FolderRun run, Progress progress, Listener other) {
    progress.setRank(ranks.rank());
    if (ranks.session().variables().restarts() > 0) {
      run.noteRestart();
    }
    return run.run(ranks, progress, other);
  }

  private static void showModel(Path runFolder, Progress progress) {
    progress.show(Notice.info("the model is in " + runFolder.resolve(ModelFiles.WEIGHTS)));
  }

  /** Returns the run folder, if this process knows that the model is there. */
  private Optional<Path> performRole(JobRun job, Roles roles, Progress progress, Listener other) {
    if (!RankMain.isLaunched()) {
      String config = variables.text(TfConfig.VARIABLE).replaceAll("\\p{Cc}", " ");
      progress.printEverywhere("given: TF_CONFIG=" + config + " " + Shell.join(flags.given()));
      progress.printEverywhere(
          "resolved: %s, strategy %s, eval_method %s"
              .formatted(flags.toJson(roles), strategy(job), Setting.spell(roles.evaluation())));
    }
    return new RoleRun(job, roles, variables).perform(progress, other);
  }

  /** Returns the job, if its strategy suits these processes. */
  JobRun checked(JobRun run) {
    strategy(run);
    return run;
  }

  /** Those that each of this process's matrix products is likely to get. */
  int threads(JobRun run) {
    int cores =
        RankMain.cores(roles == null ? Math.max(1, placement.localSize()) : roles.neighbours());
    int trainers = roles == null ? placement.size() : roles.trainers().size();
    return trains() ? ExpectedThreads.of(run, cores, trainers) : cores;
  }

  private String strategy(JobRun run) {
    return roles == null
        ? run.strategy(placement.size(), 0)
        : run.strategy(roles.trainers().size(), roles.servers().size());
  }
}
