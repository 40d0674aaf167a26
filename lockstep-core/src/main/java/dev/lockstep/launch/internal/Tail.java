package dev.lockstep.launch.internal;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The last lines of some output, to quote in an error. */
final class Tail {
  private static final int MOST_CHARACTERS = 2000;
  private static final int MOST_LINES = 8;

  private final StringBuilder text = new StringBuilder();

  synchronized void add(String more) {
    text.append(more).delete(0, Math.max(0, text.length() - MOST_CHARACTERS));
  }

  synchronized void clear() {
    text.setLength(0);
  }

  /** Reads a stream to its end. False if it broke. */
  boolean absorb(InputStream stream) {
    try (BufferedReader lines =
        new BufferedReader(new InputStreamReader(stream, StandardCharsets.UTF_8))) {
      lines.lines().forEach(line -> add(line + "\n"));
      return true;
    } catch (IOException | UncheckedIOException e) {
      return false;
    }
  }

  /** Each line indented, after a line break; empty if there were none. */
  synchronized String quoted() {
    List<String> lines = new ArrayList<>(text.toString().lines().toList());
    lines.removeIf(line -> line.isBlank() || line.startsWith("-----"));
    return lines.stream()
        .skip(Math.max(0, lines.size() - MOST_LINES))
        .map(line -> "\n    " + line.replaceAll("\\p{Cntrl}", " ").strip())
        .collect(Collectors.joining());
  }
}
