package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.internal.Notice;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Watches a search on one rank: its clock and the signals, and each trial that starts or ends. */
final class SearchMonitor {
  private final TrialTable table;
  private final Consumer<Notice> notes;
  private final @Nullable SearchFolder folder;
  private final double secondsBefore;
  private final long start = System.nanoTime();
  private volatile @Nullable String signal;

  /** Only rank 0 has a {@code folder}. Earlier starts have used {@code secondsBefore}. */
  SearchMonitor(
      TrialTable table,
      Consumer<Notice> notes,
      @Nullable SearchFolder folder,
      double secondsBefore) {
    this.table = table;
    this.notes = notes;
    this.folder = folder;
    this.secondsBefore = secondsBefore;
  }

  /** A second Ctrl-C does not wait. */
  void onSignal(String name) {
    if (name.equals("SIGINT") && name.equals(signal)) {
      System.exit(130);
    }
    signal = name;
  }

  /** Why this rank wants all to stop now, if it does. */
  @Nullable String stop() {
    return signal != null || folder == null ? signal : folder.stop();
  }

  /** How long the search has run, over all its starts. */
  double seconds() {
    return secondsBefore + (System.nanoTime() - start) / 1e9;
  }

  void onStart(Trial.Proposal proposal) {
    notes.accept(Notice.info(table.started(proposal)));
  }

  /** A trial is told of only once no kill can lose it. */
  void onEnd(Trial trial) {
    save();
    notes.accept(table.ended(trial));
  }

  /** Returns the checkpoint, if this rank writes any. */
  @Nullable Path save() {
    return folder == null ? null : folder.save(table, seconds());
  }
}
