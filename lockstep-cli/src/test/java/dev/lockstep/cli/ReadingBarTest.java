package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class ReadingBarTest {
  @Test
  void withNoTerminalALongPassGivesALineEveryTenSecondsAndAShortOneNone() {
    List<String> lines = new ArrayList<>();
    AtomicLong seconds = new AtomicLong();
    ReadingBar bar =
        new ReadingBar(
            new TerminalBar(EscapingWriter.of(new PrintWriter(Writer.nullWriter())), () -> false),
            notice -> lines.add(notice.line()),
            () -> seconds.get() * 1_000_000_000);
    for (int length : new int[] {5, 25}) {
      for (int second = 0; second <= length; second++, seconds.incrementAndGet()) {
        bar.onReading("reading t.csv", (double) second / length);
      }
    }
    assertThat(lines).containsExactly("reading t.csv: 40%", "reading t.csv: 80%");
  }
}
