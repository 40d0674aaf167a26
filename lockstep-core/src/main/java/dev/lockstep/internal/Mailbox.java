package dev.lockstep.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * Two files in an agent's folder, through which a rank and our launcher each show the other their
 * latest word. Uses the JDK alone, since the agent needs it.
 *
 * @param stem the files' path, less their endings
 */
public record Mailbox(String stem) {
  public static final String VARIABLE = "LOCKSTEP_MAILBOX";

  public Path toRank() {
    return Path.of(stem + ".in");
  }

  public Path fromRank() {
    return Path.of(stem + ".out");
  }

  /** Empty until something has been written. */
  public static byte[] read(Path file) {
    try {
      // Most jobs never write one, and their agent looks twenty times a second.
      return file.toFile().exists() ? Files.readAllBytes(file) : new byte[0];
    } catch (IOException e) {
      return new byte[0];
    }
  }

  /** A reader sees the old content or the new, whole. */
  public static void write(Path file, byte[] content) throws IOException {
    Files.move(Files.write(Path.of(file + ".new"), content), file, StandardCopyOption.ATOMIC_MOVE);
  }
}
