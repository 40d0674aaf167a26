package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.ProgressLines;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Locale;
import me.tongfei.progressbar.ProgressBarBuilder;
import org.jspecify.annotations.Nullable;

/** Shows a run: a bar on a terminal, plain lines elsewhere, and a line for each epoch on both. */
final class Progress implements FolderRun.Display, AutoCloseable {
  private final EscapingWriter err;
  private final PrintWriter everywhere;
  private final TerminalBar bar;
  private final ReadingBar reading;
  private final boolean heard;
  private volatile int rank;
  private double seconds;
  private double loss;
  private long rows;

  private final RankLog log;
  private final Listener lines =
      new ProgressLines(line -> show(Notice.info(line)), line -> show(Notice.warning(line)));
  private @Nullable Path folder;

  /**
   * Under our launcher all ranks print, and it sorts their output. Otherwise only rank 0 does, or
   * one that is {@code heard}.
   */
  Progress(PrintWriter err, int rank, boolean heard) {
    everywhere = err;
    this.heard = heard || RankMain.isLaunched();
    this.rank = rank;
    this.err = EscapingWriter.of(err);
    bar = new TerminalBar(this.err, () -> this.rank == 0);
    reading = new ReadingBar(bar, this::show, System::nanoTime);
    log = new RankLog(rank);
  }

  /** For each group that the process is in. Its log keeps its name. */
  void setRank(int now) {
    bar.close();
    rank = now;
  }

  int rank() {
    return rank;
  }

  /** The run folder, once it is known. */
  @Nullable Path folder() {
    return folder;
  }

  @Override
  public synchronized void show(Notice notice) {
    if (rank == 0 || heard) {
      synchronized (bar) {
        bar.erase();
        err.println(notice.line());
      }
    }
    log.add(notice.line());
  }

  @Override
  public void onReading(String what, double share) {
    reading.onReading(what, share);
  }

  /** Shown on every rank. */
  synchronized void printEverywhere(String line) {
    everywhere.println(line);
    log.add(line);
  }

  /** For the log alone. */
  synchronized void log(String line) {
    log.add(line);
  }

  @Override
  public synchronized void onFolder(Path runFolder) {
    folder = runFolder;
    if (!RankMain.isLaunched()) {
      log.open(runFolder.resolve(RunFolder.LOGS));
    }
  }

  @Override
  public void onNotice(Training training, String message) {
    lines.onNotice(training, message);
  }

  @Override
  public void onWarning(Training training, String message) {
    lines.onWarning(training, message);
  }

  @Override
  public void onStart(Training training) {
    lines.onStart(training);
    if (bar.isPossible() && training.epochs() < Integer.MAX_VALUE) {
      long steps = training.epochs() * training.stepsPerEpoch();
      bar.open(new ProgressBarBuilder().setInitialMax(steps), training.steps());
    }
  }

  @Override
  public void afterStep(Training training, Report step) {
    if (!bar.isOpen()) {
      return;
    }
    bar.stepTo(step.step());
    seconds += step.seconds();
    rows += step.rows();
    loss += step.metric("loss") * step.rows();
    if (1000 * seconds >= TerminalBar.REFRESH.toMillis() || step.step() == 1) {
      bar.setMessage(
          String.format(Locale.ROOT, "loss %.4f, %,.0f rows/s", loss / rows, rows / seconds));
      seconds = 0;
      loss = 0;
      rows = 0;
    }
  }

  @Override
  public void onLog(Training training, Report period) {
    if (!bar.isOpen()) {
      lines.onLog(training, period);
    }
  }

  @Override
  public void afterValidation(Training training, Report validation) {
    lines.afterValidation(training, validation);
  }

  @Override
  public void afterEpoch(Training training, Report epoch) {
    lines.afterEpoch(training, epoch);
  }

  @Override
  public void onEnd(Training training, History history) {
    close();
    lines.onEnd(training, history);
  }

  @Override
  public void close() {
    bar.close();
  }
}
