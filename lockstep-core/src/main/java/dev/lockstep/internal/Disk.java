package dev.lockstep.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** File operations that never leave half a result, and the wording of those that fail. */
public final class Disk {
  /** Fills a file that nobody else can see yet. */
  public interface Content {
    void writeTo(Path draft) throws IOException;
  }

  /** Work on files that gives a value. */
  public interface Access<T> {
    T get() throws IOException;
  }

  /** Work on files that gives none. */
  public interface Change {
    void make() throws IOException;
  }

  private static final String DRAFTS = ".lockstep-draft-";

  private Disk() {}

  /** Words a failure as one to read {@code file}. */
  public static <T> T reading(Path file, Access<T> work) {
    try {
      return work.get();
    } catch (IOException e) {
      throw cannotRead(file, e);
    }
  }

  /** Words a failure as one to write {@code file}. */
  public static void writing(Path file, Change work) {
    try {
      work.make();
    } catch (IOException e) {
      throw cannotWrite(file, e);
    }
  }

  /** A folder's entries, sorted. */
  public static List<Path> list(Path folder) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.sorted().toList();
    } catch (IOException e) {
      throw cannotRead(folder, e);
    }
  }

  /** Writes a file beside {@code target}, and then {@linkplain #install installs} it. */
  public static void publish(Path target, Content content) {
    publish(target, content, true);
  }

  /** Unless it {@code inherits}, the file is open to those whom {@code content} has allowed. */
  static void publish(Path target, Content content, boolean inherits) {
    Content install =
        drafts -> {
          Path draft = drafts.resolve(String.valueOf(target.getFileName()));
          content.writeTo(draft);
          install(draft, target, inherits ? target : draft);
        };
    writing(target, () -> withDrafts(target.toAbsolutePath().resolveSibling(""), install));
  }

  /** Lends {@code work} a new folder inside {@code folder} that only this user can enter. */
  public static void withDrafts(Path folder, Content work) throws IOException {
    Path drafts = draftsIn(folder);
    try {
      work.writeTo(drafts);
    } finally {
      deleteFolder(drafts);
    }
  }

  /** As {@link #withDrafts}, for a caller that deletes the folder itself. */
  public static Path draftsIn(Path folder) throws IOException {
    return Files.createTempDirectory(folder, DRAFTS);
  }

  /**
   * Makes a draft durable and renames it. If there is a file {@code replaced}, the draft first
   * takes over who may use that.
   */
  public static void install(Path draft, Path target, Path replaced) throws IOException {
    try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE)) {
      accessOf(replaced).writeTo(draft);
      channel.force(true);
    }
    Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
  }

  /** Notes who may use a file now, to give to the one that replaces it. If absent, nothing. */
  public static Content accessOf(Path old) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(old, PosixFileAttributeView.class);
    if (view == null || !Files.isRegularFile(old)) {
      return file -> {};
    }
    PosixFileAttributes access = view.readAttributes();
    return file ->
        copyAccess(access, Files.getFileAttributeView(file, PosixFileAttributeView.class));
  }

  private static void copyAccess(PosixFileAttributes old, PosixFileAttributeView draft)
      throws IOException {
    PosixFileAttributes own = draft.readAttributes();
    Set<PosixFilePermission> permissions = new HashSet<>(old.permissions());
    try {
      if (!own.group().equals(old.group())) {
        draft.setGroup(old.group());
      }
    } catch (FileSystemException notOneOfOurGroups) {
      permissions.removeAll(PosixFilePermissions.fromString("---rwx---"));
    }
    if (!own.permissions().equals(permissions)) {
      draft.setPermissions(permissions);
    }
    try {
      if (!own.owner().equals(old.owner())) {
        draft.setOwner(old.owner());
      }
    } catch (FileSystemException notRoot) {
      // The file becomes its writer's, who knows its content anyway.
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
    try (DirectoryStream<Path> drafts = Files.newDirectoryStream(folder, DRAFTS + "*")) {
      drafts.forEach(Disk::deleteFolder);
    } catch (IOException e) {
      throw cannotWrite(folder, e);
    }
  }

  /** In pieces, since the JDK copies a heap buffer into native memory that it then keeps. */
  public static void writeFully(FileChannel out, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      int written = out.write(bytes.slice(bytes.position(), Math.min(bytes.remaining(), 1 << 19)));
      bytes.position(bytes.position() + written);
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
    if (!Files.exists(folder, LinkOption.NOFOLLOW_LINKS)) {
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
