package dev.lockstep.cli;

import dev.lockstep.internal.ControlCharacters;
import dev.lockstep.launch.internal.Console;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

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
      try {
        Files.createDirectories(file.resolveSibling(""));
        Files.writeString(file, held, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      } catch (IOException e) {
        LoggerFactory.getLogger(RankLog.class).debug("a log is not worth ending the job for", e);
      }
      held.setLength(0);
    }
  }
}
