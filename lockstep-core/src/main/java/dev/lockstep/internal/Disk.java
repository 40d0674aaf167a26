package dev.lockstep.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;

/** File operations that never leave half a result, and the wording of those that fail. */
public final class Disk {
  /** Fills a file that nobody else can see yet. */
  public interface Content {
    void writeTo(Path draft) throws IOException;
  }

  private Disk() {}

  /** Writes a file beside {@code target}, makes it durable, and then renames it. */
  public static void publish(Path target, Content content) {
    Path draft = target.resolveSibling(".lockstep-" + UUID.randomUUID() + ".tmp");
    try {
      try {
        content.writeTo(draft);
        try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE)) {
          channel.force(true);
        }
        Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw cannotWrite(target, e);
    }
  }

  public static void createFolder(Path folder) {
    try {
      Files.createDirectories(folder);
    } catch (IOException e) {
      throw new BadInputException("cannot create the folder " + folder + ": " + reason(e), e);
    }
  }

  /** Deletes a folder and all in it, following no link. */
  public static void deleteFolder(Path folder) {
    if (!Files.exists(folder)) {
      return;
    }
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(path);
      }
    } catch (IOException e) {
      throw cannotWrite(folder, e);
    }
  }

  public static BadInputException cannotRead(Path file, IOException e) {
    return new BadInputException("cannot read " + file + ": " + reason(e), e);
  }

  public static LockstepException cannotWrite(Path file, IOException e) {
    return new LockstepException("cannot write " + file + ": " + reason(e), e);
  }

  private static String reason(IOException e) {
    if (e instanceof NoSuchFileException) {
      return "no such file or folder";
    } else if (e instanceof AccessDeniedException) {
      return "permission denied";
    } else if (e instanceof FileAlreadyExistsException) {
      return "a file is in the way";
    } else if (e instanceof FileSystemException failure && failure.getReason() != null) {
      return failure.getReason();
    }
    return Objects.requireNonNullElse(e.getMessage(), e.toString());
  }
}
