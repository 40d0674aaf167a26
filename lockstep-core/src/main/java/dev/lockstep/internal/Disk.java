package dev.lockstep.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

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

  /** Makes the names in a folder durable, on systems that can. */
  public static void syncFolder(Path folder) {
    try (FileChannel channel = FileChannel.open(folder)) {
      channel.force(true);
    } catch (IOException unsupported) {
      // Windows, and some network file systems, do not open or sync a folder.
    }
  }

  /** The CRC-32C of the files' bytes, end to end, in hexadecimal. */
  public static String checksum(List<Path> files) {
    CRC32C sum = new CRC32C();
    byte[] piece = new byte[1 << 16];
    for (Path file : files) {
      try (InputStream in = Files.newInputStream(file)) {
        for (int length = in.read(piece); length >= 0; length = in.read(piece)) {
          sum.update(piece, 0, length);
        }
      } catch (IOException e) {
        throw cannotRead(file, e);
      }
    }
    return HexFormat.of().toHexDigits((int) sum.getValue());
  }

  /** Changes whenever a file does. The time of last change cannot be set back, as others can. */
  public static String identity(Path file) {
    try {
      boolean unix = file.getFileSystem().supportedFileAttributeViews().contains("unix");
      String attributes = unix ? "unix:size,lastModifiedTime,ctime,ino" : "size,lastModifiedTime";
      return file.toRealPath().toString() + new TreeMap<>(Files.readAttributes(file, attributes));
    } catch (IOException e) {
      throw cannotRead(file, e);
    }
  }

  /**
   * Removes what {@link #publish} left in a folder when it was killed. Nobody else may be writing
   * there.
   */
  public static void deleteDrafts(Path folder) {
    try (DirectoryStream<Path> drafts = Files.newDirectoryStream(folder, ".lockstep-*.tmp")) {
      drafts.forEach(Disk::deleteFolder);
    } catch (IOException e) {
      throw cannotWrite(folder, e);
    }
  }

  public static void createFolder(Path folder) {
    try {
      Files.createDirectories(folder);
    } catch (IOException e) {
      throw new BadInputException("cannot create the folder " + folder + ": " + reason(e), e);
    }
  }

  /** Deletes a file, or a folder and all in it, following no link. */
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
