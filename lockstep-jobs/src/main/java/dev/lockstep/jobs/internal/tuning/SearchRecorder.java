package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.RunFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Watches a search on one rank. On rank 0 it shows the trials, keeps their table and checkpoints,
 * and looks for the deadline and the stop file.
 */
final class SearchRecorder implements SearchLoop.Events {
  /**
   * What only rank 0 has.
   *
   * @param checkpoints null if the job has them off
   */
  record Output(Path folder, @Nullable SearchCheckpoints checkpoints, @Nullable Instant deadline) {}

  private final TrialTable table;
  private final Consumer<Notice> notes;
  private final @Nullable Output output;
  private final @Nullable Duration time;
  private final double secondsBefore;
  private final long start = System.nanoTime();
  private volatile @Nullable String signal;

  /**
   * {@code time} is the search's limit, of which earlier starts have used {@code secondsBefore}.
   */
  SearchRecorder(
      TrialTable table,
      Consumer<Notice> notes,
      @Nullable Output output,
      @Nullable Duration time,
      double secondsBefore) {
    this.table = table;
    this.notes = notes;
    this.output = output;
    this.time = time;
    this.secondsBefore = secondsBefore;
  }

  /** A second Ctrl-C does not wait. */
  void onSignal(String name) {
    if (name.equals("SIGINT") && name.equals(signal)) {
      System.exit(130);
    }
    signal = name;
  }

  @Override
  public @Nullable String stop() {
    if (signal != null || output == null || output.checkpoints() == null) {
      return signal;
    }
    Path file = output.folder().resolve(RunFolder.STOP_FILE);
    if (Files.isRegularFile(file)) {
      Disk.deleteFolder(file);
      return "the file " + file;
    }
    return output.deadline() == null || Instant.now().isBefore(output.deadline())
        ? null
        : "the deadline";
  }

  @Override
  public boolean isLate() {
    return time != null && seconds() >= time.toMillis() / 1e3;
  }

  @Override
  public void onStart(Trial.Proposal proposal) {
    notes.accept(Notice.info(table.started(proposal)));
  }

  /** A trial is told of only once no kill can lose it. */
  @Override
  public void onEnd(Trial trial) {
    save();
    notes.accept(table.ended(trial));
  }

  /** Returns the checkpoint, if this rank writes any. */
  @Nullable Path save() {
    if (output == null) {
      return null;
    }
    SearchCheckpoints.Saved now = new SearchCheckpoints.Saved(table.search().ranked(), seconds());
    Path checkpoint = output.checkpoints() == null ? null : output.checkpoints().save(now);
    table.write(output.folder().resolve(RunFolder.TRIALS));
    return checkpoint;
  }

  private double seconds() {
    return secondsBefore + (System.nanoTime() - start) / 1e9;
  }
}
