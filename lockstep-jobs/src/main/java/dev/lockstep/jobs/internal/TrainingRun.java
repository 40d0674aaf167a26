package dev.lockstep.jobs.internal;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Watch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.table.Profile;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.jobs.internal.table.Tables;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a job from its file to a saved model, as one of its ranks. */
public final class TrainingRun {
  /** Staging has no steps to time. A rank that dies meanwhile is noticed by its heartbeats. */
  private static final Duration STAGING = Duration.ofDays(2);

  /**
   * What the command line asked for.
   *
   * @param out null for a new folder under {@code runs}
   * @param checkpoints null for the job's own choice
   * @param overrides of the form {@code train.epochs=3}
   */
  public record Request(
      Path job,
      @Nullable Path out,
      @Nullable Path checkpoints,
      RunFolder.Intent intent,
      @Nullable Instant deadline,
      List<String> overrides) {}

  /** Shows one rank's run. */
  public interface Display extends Listener {
    void println(String line);

    /** Called once the run folder is known, and held if this is rank 0. */
    void onFolder(Path folder);
  }

  private record Prepared(FittedJob fitted, List<Head> heads, Staging.Staged data) {}

  private final Request request;
  private final Job job;
  private final Tables tables;

  /** Reads and checks the job, but none of its data. */
  public TrainingRun(Request request) {
    this.request = request;
    job = Job.read(request.job(), request.overrides());
    tables = new Tables(job.data(), Job.folderOf(request.job()));
    Require.that(
        !request.intent().resume() || request.out() != null,
        "--resume needs the run folder to go on with: give --out");
    if (request.intent().resume() && !request.intent().restarted()) {
      requireCheckpoints("--resume");
    }
    if (request.deadline() != null) {
      requireCheckpoints("--deadline");
    }
  }

  /** The size of the job's training files. */
  public long tableBytes() {
    return tables.bytes();
  }

  /** All files that the job reads. */
  public List<Path> files() {
    return Stream.of(List.of(request.job()), tables.files(), job.files())
        .flatMap(List::stream)
        .toList();
  }

  public boolean hasCheckpoints() {
    return job.checkpoint().enabled();
  }

  public void requireCheckpoints(String flag) {
    Require.that(
        hasCheckpoints(), flag + " needs checkpoints, and the job's checkpoint.enabled is false");
  }

  public void requireDistributable() {
    Require.that(
        job.strategy() != Strategy.MIRRORED,
        "cluster.strategy is mirrored, which is for one process. Use collective, or give --replicas alone.");
  }

  public Path checkpointsOf(Path folder) {
    Path chosen = request.checkpoints() != null ? request.checkpoints() : job.checkpoint().folder();
    return chosen != null ? chosen : folder.resolve(RunFolder.CHECKPOINTS);
  }

  /** The run folder, which is made now if it is a new one. */
  public Path folder() {
    Path out = request.out();
    return out != null
        ? out
        : RunFolder.fresh(
            String.valueOf(request.job().getFileName()).replaceFirst("\\.[^.]*$", ""));
  }

  /** Takes the run folder, if this run may use it. */
  public RunFolder claim(Path folder) {
    return RunFolder.open(folder, checkpointsOf(folder), request.intent());
  }

  /** All ranks call it. Returns rank 0's run folder. */
  public Path run(Group ranks, Display display, Listener other) {
    boolean first = ranks.rank() == 0;
    ranks.agree(JobFacts.ofRank(job.resolved()));
    Path out = request.out();
    if (first && out != null) {
      RunFolder.requireUsable(out, checkpointsOf(out), request.intent());
    }
    Prepared prepared = prepareInTurn(ranks, display);
    Path folder =
        Path.of(
            new String(
                ranks.fromFirst(
                    "the run folder",
                    (first ? folder().toString() : "").getBytes(StandardCharsets.UTF_8)),
                StandardCharsets.UTF_8));
    try (RunFolder held = first ? claim(folder) : null) {
      ranks.gather("the run folder", new byte[0]);
      display.onFolder(folder);
      Trainer trainer =
          trainer(prepared, folder)
              .communicator(ranks)
              .listener(new HistoryFile(folder))
              .listener(display)
              .listener(other)
              .build();
      Dataset train = prepared.data().train();
      Dataset validation = prepared.data().validation();
      try (Fit fit = validation == null ? trainer.fit(train) : trainer.fit(train, validation)) {
        if (first) {
          prepared.fitted().save(fit.model().module(), folder);
          prepared
              .fitted()
              .compare(prepared.heads(), fit.history(), prepared.data(), display::println);
        }
      }
    }
    return folder;
  }

  /** One rank of each host stages the data. The others wait, and then find it in the cache. */
  private Prepared prepareInTurn(Group ranks, Display display) {
    Watch watch = ranks.session().watch();
    Duration usual = watch.setTimeout(STAGING);
    Prepared own = ranks.localRank() == 0 ? ranks.interruptibly(() -> prepare(display)) : null;
    ranks.gather("the end of staging", new byte[0]);
    Prepared prepared = own != null ? own : ranks.interruptibly(() -> prepare(display));
    ranks.gather("the end of staging", new byte[0]);
    watch.setTimeout(usual);
    return prepared;
  }

  private Prepared prepare(Display display) {
    Staging staging = new Staging(tables, job.seed(), display::println);
    Profile profile = staging.profile();
    FittedJob fitted = FittedJob.of(job, job.architecture(), profile, display::println);
    // The heads check the job against the labels, which is worth knowing before the rows are
    // encoded.
    return new Prepared(fitted, fitted.heads(), staging.stage(profile, fitted.target()));
  }

  private Trainer.Builder trainer(Prepared prepared, Path folder) {
    Trainer.Builder trainer = prepared.fitted().trainer(prepared.heads());
    prepared.heads().forEach(head -> trainer.loss(head.output(), head.loss()));
    if (!job.checkpoint().enabled()) {
      return trainer;
    }
    Checkpoints checkpoints =
        job.checkpoint()
            .timing()
            .apply(Checkpoints.in(checkpointsOf(folder)))
            .resume(request.intent().resume())
            .suspendOnFile(folder.resolve(RunFolder.STOP_FILE));
    Instant deadline = request.deadline();
    return trainer.checkpoints(deadline == null ? checkpoints : checkpoints.suspendAt(deadline));
  }
}
