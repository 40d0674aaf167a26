package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarRenderer;
import org.apache.commons.lang3.StringUtils;

/**
 * Shows a pass over a table once it has taken a while: as a bar on a terminal, and elsewhere as a
 * line now and then.
 */
final class ReadingBar implements ReadingProgress {
  private static final Duration FIRST_BAR = Duration.ofMillis(500);
  private static final Duration BETWEEN_LINES = Duration.ofSeconds(10);
  private static final int STEPS = 1000;

  private final TerminalBar bar;
  private final Consumer<Notice> lines;
  private final LongSupplier nanos;
  private boolean reading;
  private long due;

  ReadingBar(TerminalBar bar, Consumer<Notice> lines, LongSupplier nanos) {
    this.bar = bar;
    this.lines = lines;
    this.nanos = nanos;
  }

  /** For a command that prints nothing else meanwhile. */
  static ReadingBar on(PrintWriter err) {
    TerminalBar bar = new TerminalBar(EscapingWriter.of(err), () -> true);
    return new ReadingBar(bar, notice -> err.println(notice.line()), System::nanoTime);
  }

  @Override
  public void onReading(String what, double share) {
    long now = nanos.getAsLong();
    if (share == 1) {
      reading = false;
      bar.close();
    } else if (!reading) {
      reading = true;
      due = now + (bar.isPossible() ? FIRST_BAR : BETWEEN_LINES).toNanos();
    } else if (now - due >= 0 && bar.isPossible()) {
      long done = (long) (share * STEPS);
      if (!bar.isOpen()) {
        bar.open(new ProgressBarBuilder().setInitialMax(STEPS).setRenderer(percent(what)), done);
      }
      bar.stepTo(done);
    } else if (now - due >= 0) {
      due = now + BETWEEN_LINES.toNanos();
      lines.accept(Notice.info(what + ": " + (int) (100 * share) + "%"));
    }
  }

  /** Thousandths of a table mean nothing to the user, so it leaves out the library's counts. */
  private static ProgressBarRenderer percent(String what) {
    return (state, width) -> {
      String name =
          StringUtils.abbreviateMiddle(Spelling.printable(what), "...", Math.max(8, width / 2));
      int cells = Math.max(1, width - name.length() - 9);
      int full = (int) (cells * state.getNormalizedProgress());
      int percent = (int) (100 * state.getNormalizedProgress());
      String drawn = "=".repeat(full) + " ".repeat(cells - full);
      return String.format(Locale.ROOT, "%s %3d%% [%s]", name, percent, drawn);
    };
  }
}
