package dev.lockstep.launch.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Quotes words for a POSIX shell, and runs short commands. */
public final class Shell {
  private static final int MOST_BYTES = 1 << 20;

  private Shell() {}

  /** A line that a shell takes apart into these very words. */
  public static String join(List<String> words) {
    return words.stream()
        .map(
            word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" "));
  }

  public static Optional<Path> find(String program) {
    return Arrays.stream(
            Objects.requireNonNullElse(System.getenv("PATH"), "").split(File.pathSeparator, -1))
        .map(folder -> Path.of(folder, program))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** The standard output of a command that must succeed in time. */
  public static String output(List<String> command, Duration deadline) {
    return output(command, Path.of("").toAbsolutePath(), deadline);
  }

  /** As {@link #output(List, Duration)}, in a working folder. */
  public static String output(List<String> command, Path folder, Duration deadline) {
    String name = command.get(0);
    try {
      Process process = new ProcessBuilder(command).directory(folder.toFile()).start();
      try {
        process.getOutputStream().close();
        CompletableFuture<String> out =
            Daemons.supply("command", () -> read(process.getInputStream()));
        CompletableFuture<String> err =
            Daemons.supply("command", () -> read(process.getErrorStream()));
        Require.that(
            Daemons.endsWithin(CompletableFuture.allOf(out, err, process.onExit()), deadline),
            name + " did not end within " + Durations.spell(deadline));
        String ended = name + " ended with status " + process.exitValue() + ". ";
        Require.that(
            process.exitValue() == 0, (ended + Spelling.printable(err.join().strip())).strip());
        return out.join();
      } finally {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
    } catch (IOException e) {
      throw cannotRun(name, e);
    }
  }

  static BadInputException cannotRun(String program, IOException e) {
    String why = String.valueOf(e.getMessage()).replaceFirst(".*error=\\d+, ", "");
    return new BadInputException("cannot run " + program + ": " + why, e);
  }

  private static String read(InputStream stream) {
    try (stream) {
      return new String(stream.readNBytes(MOST_BYTES), StandardCharsets.UTF_8);
    } catch (IOException e) {
      return "";
    }
  }
}
