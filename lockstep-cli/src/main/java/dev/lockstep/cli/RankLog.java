package dev.lockstep.cli;

import dev.lockstep.internal.text.ControlCharacters;
import dev.lockstep.launch.internal.Console;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A rank's own log, where no launcher of ours keeps one. It holds lines until it has a folder. */
final class RankLog {
  private static final int MOST_HELD = 1 << 20;

  private final int rank;
  private final StringBuilder held = new StringBuilder();
  private @Nullable Path file;

  RankLog(int rank) {
    this.rank = rank;
  }

  void open(Path folder) {
    file = Console.logOf(folder, rank);
    flush();
  }

  void add(String line) {
    if (held.length() < MOST_HELD) {
      held.append(ControlCharacters.escape(line)).append('\n');
    }
    flush();
  }

  private void flush() {
    if (file != null) {
      Console.append(file, held.toString().getBytes(StandardCharsets.UTF_8));
      held.setLength(0);
    }
  }
}
