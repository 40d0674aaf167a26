package dev.lockstep.cli;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.function.BooleanSupplier;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/**
 * A progress bar on the terminal's last line. Whoever prints there holds its monitor, and erases it
 * first.
 */
final class TerminalBar implements AutoCloseable {
  static final Duration REFRESH = Duration.ofMillis(200);

  private final EscapingWriter err;
  private final BooleanSupplier wanted;
  private final int columns;
  private @Nullable ProgressBar bar;
  private boolean shown;

  TerminalBar(EscapingWriter err, BooleanSupplier wanted) {
    this.err = err;
    this.wanted = wanted;
    // The script knows whether stderr is a terminal, and how wide; Java 17 cannot tell.
    columns = Integer.getInteger("lockstep.columns", 0);
  }

  boolean isPossible() {
    return columns > 0 && wanted.getAsBoolean();
  }

  boolean isOpen() {
    return bar != null;
  }

  void open(ProgressBarBuilder settings, long done) {
    synchronized (this) {
      shown = true;
    }
    bar =
        settings
            .startsFrom(done, Duration.ZERO)
            .setStyle(ProgressBarStyle.ASCII)
            .setUpdateIntervalMillis((int) REFRESH.toMillis())
            .setConsumer(new DelegatingProgressBarConsumer(this::draw, columns - 1))
            .build();
  }

  void stepTo(long step) {
    requireNonNull(bar).stepTo(step);
  }

  void setMessage(String message) {
    requireNonNull(bar).setExtraMessage(message);
  }

  synchronized void erase() {
    if (shown) {
      err.clearLine();
    }
  }

  /** It can be opened again. */
  @Override
  public void close() {
    if (bar != null) {
      bar.close();
      bar = null;
    }
    synchronized (this) {
      erase();
      err.flush();
      shown = false;
    }
  }

  private synchronized void draw(String line) {
    if (shown) {
      erase();
      err.print(line.strip());
      err.flush();
    }
  }
}
