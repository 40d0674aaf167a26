package dev.lockstep.jobs.internal.tuning;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.settings.JobTemplate;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What rank 0 writes to the run folder during a search, and at its end. */
final class SearchFolder implements AutoCloseable {
  private final Path folder;
  private final Path archive;
  private final @Nullable Instant deadline;
  private final @Nullable SearchCheckpoints checkpoints;
  private final Consumer<Notice> notes;

  /** {@code archive} is where the search keeps the {@link TrialArchive} of its best trial. */
  SearchFolder(FolderRun run, Duration patience, Path archive, Consumer<Notice> notes) {
    this.archive = archive;
    this.notes = notes;
    folder = run.folder();
    deadline = run.request.deadline();
    checkpoints =
        run.hasCheckpoints()
            ? new SearchCheckpoints(
                run.checkpointsOf(folder), patience, run.runFolder().job(), archive)
            : null;
  }

  SearchCheckpoints.Saved restore() {
    return checkpoints == null ? SearchCheckpoints.Saved.NOTHING : checkpoints.restore(notes);
  }

  /** The stop file or the deadline, once either has come. */
  @Nullable String stop() {
    Path file = folder.resolve(RunFolder.STOP_FILE);
    if (checkpoints != null && Files.isRegularFile(file)) {
      Disk.deleteFolder(file);
      return "the file " + file;
    }
    return deadline == null || Instant.now().isBefore(deadline) ? null : "the deadline";
  }

  /** Returns the checkpoint, unless the job has them off. */
  @Nullable Path save(TrialTable table, double seconds) {
    SearchCheckpoints.Saved now = new SearchCheckpoints.Saved(table.search().ranked(), seconds);
    Path checkpoint = checkpoints == null ? null : checkpoints.save(now);
    table.write(folder.resolve(RunFolder.TRIALS));
    return checkpoint;
  }

  /** Makes it the run folder of the best trial, or throws if there is none. */
  void conclude(TrialTable table, JobTemplate template) {
    Search search = table.search();
    if (search.best().isEmpty()) {
      // With nothing to go on from, the folder is free again, and a replaced run comes back.
      Optional.ofNullable(checkpoints).ifPresent(SearchCheckpoints::clear);
      throw allFailed(requireNonNull(search.ranked().get(0).failure()));
    }
    Trial best = search.best().get();
    Path job = folder.resolve(RunFolder.BEST_JOB);
    String yaml = template.yaml(search.changes(best.proposal()));
    Disk.publish(job, draft -> Files.writeString(draft, yaml));
    TrialArchive.install(archive, folder);
    if (search.isUsedUp()) {
      notes.accept(Notice.info("every combination in the space has been tried"));
    }
    notes.accept(Notice.info(table.outcome(best)));
    best.warnings().stream().map(Notice::warning).forEach(notes);
    Path trials = folder.resolve(RunFolder.TRIALS);
    notes.accept(Notice.info("its job is in " + job + ", and all trials are in " + trials));
  }

  /** It is bad input if the first trial is. Either way a restart would not help. */
  private static LockstepException allFailed(Failure first) {
    Failure.Kind kind =
        first.kind() == Failure.Kind.BAD_INPUT ? first.kind() : Failure.Kind.LASTING;
    String message = "every trial has failed, so there is no new model. The job as it stands: ";
    return new Failure(kind, 0, message + first.message()).toException(false, null);
  }

  @Override
  public void close() {
    if (checkpoints != null) {
      checkpoints.close();
    }
  }
}
