package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobTemplate;
import dev.lockstep.jobs.internal.training.TrainingRun;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.Listener;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Trains one rank's trials, each as an ordinary job of one process, on a thread of its own and into
 * a run folder of its own.
 */
final class TrialRunner implements AutoCloseable {
  private static final Duration CANCELLING = Duration.ofSeconds(5);

  /** What all of a search's trials have in common. {@code data} are the tables' checksums. */
  record Source(
      Path file, JobTemplate template, Map<String, String> data, List<Listener> listeners) {}

  private record Running(TrialListener listener, CompletableFuture<Trial> end) {}

  private final Source source;
  private final Search search;
  private final Variables alone;
  private final Path folder;
  private @Nullable Running running;

  /** {@code folder} is made anew for each trial. */
  TrialRunner(Source source, Search search, Group ranks, Path folder) {
    this.source = source;
    this.search = search;
    this.folder = folder;
    alone =
        ranks
            .session()
            .variables()
            .with(Variables.EMBEDDED_CORES, Integer.toString(ranks.session().cores()))
            .with(Variables.LOCAL_RANK, Integer.toString(ranks.localRank()));
  }

  /** The run folder of the last trial. It has a model if that trial was leading when it ended. */
  Path folder() {
    return folder;
  }

  void start(Trial.Proposal proposal) {
    TrialListener listener = new TrialListener(search, proposal);
    running = new Running(listener, Daemons.supply("trial", () -> train(proposal, listener)));
  }

  /** Waits so long at most, and gives the trial once when it has ended. */
  @Nullable Trial poll(Duration time) {
    Running trial = running;
    if (trial == null) {
      Daemons.pause(time);
    } else if (Daemons.endsWithin(trial.end(), time)) {
      running = null;
      return Daemons.result(trial.end());
    }
    return null;
  }

  /** It throws only what would spoil every other trial too. */
  private Trial train(Trial.Proposal proposal, TrialListener listener) {
    Disk.deleteFolder(folder);
    Require.that(
        run(source.template().job()).describe(folder).data().equals(source.data()),
        "the data has changed during the search, so its trials cannot be compared");
    Map<String, String> changes = search.changes(proposal);
    // A trial that is cut short starts again, perhaps on another host.
    changes.put("checkpoint.enabled", "false");
    try (Group group = Group.alone(alone)) {
      Job job = source.template().with(changes);
      listener.expectFolds(Math.max(1, job.data().split().folds()));
      TrainingRun run = run(job);
      run.run(group, listener, source.listeners().toArray(Listener[]::new));
      return listener.saved(run.trained());
    } catch (RuntimeException | OutOfMemoryError e) {
      return listener.thrown(e);
    } finally {
      Libtorch.releaseFreedMemory();
    }
  }

  private TrainingRun run(Job job) {
    RunFolder.Intent fresh = new RunFolder.Intent(false, false, false);
    Path checkpoints = folder.resolve(RunFolder.CHECKPOINTS);
    FolderRun.Request request =
        new FolderRun.Request(source.file(), folder, checkpoints, fresh, null, List.of());
    return new TrainingRun(request, job, EvalMethod.ALL, null);
  }

  /** Gives up the trial under way. */
  @Override
  public void close() {
    if (running != null) {
      running.listener().cancel();
      Daemons.endsWithin(running.end(), CANCELLING);
    }
  }
}
