package dev.lockstep.launch.internal.agent;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A temporary folder that is removed when closed or, if its owner is killed, by the next owner. */
public final class Scratch implements AutoCloseable {
  public static final String PREFIX = "lockstep-scratch-";
  private static final String LOCK = "lock";

  /** Closing any channel to a file drops this process's lock on it, so our own are never tried. */
  private static final Set<Path> OWN = ConcurrentHashMap.newKeySet();

  private final Path folder;
  private final FileChannel lock;

  /** Takes over a new, empty folder whose name starts with {@link #PREFIX}. */
  Scratch(Path folder) throws IOException {
    this.folder = folder;
    OWN.add(folder);
    // Locked before it has its name, so that nobody takes it for abandoned.
    Path draft = folder.resolve(LOCK + ".new");
    lock = FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    lock.lock();
    Files.move(draft, folder.resolve(LOCK));
    try (DirectoryStream<Path> others =
        Files.newDirectoryStream(folder.resolveSibling(""), PREFIX + "*")) {
      others.forEach(this::removeIfAbandoned);
    }
  }

  public static Scratch create() throws IOException {
    String named = System.getenv("TMPDIR");
    return named == null || named.isEmpty()
        ? new Scratch(Files.createTempDirectory(PREFIX))
        : in(Path.of(named));
  }

  public static Scratch in(Path parent) throws IOException {
    return new Scratch(Files.createTempDirectory(parent.toAbsolutePath(), PREFIX));
  }

  public Path folder() {
    return folder;
  }

  @Override
  public void close() throws IOException {
    delete(folder);
    lock.close();
    OWN.remove(folder);
  }

  /** Follows no link, and passes over what it cannot delete. */
  static void delete(Path path) {
    String[] names =
        Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS) ? path.toFile().list() : null;
    for (String name : names == null ? new String[0] : names) {
      delete(path.resolve(name));
    }
    boolean unused = path.toFile().delete();
  }

  private void removeIfAbandoned(Path other) {
    try {
      if (!OWN.contains(other)
          && Files.getOwner(other, LinkOption.NOFOLLOW_LINKS).equals(Files.getOwner(folder))) {
        try (FileChannel theirs = FileChannel.open(other.resolve(LOCK), StandardOpenOption.WRITE)) {
          if (theirs.tryLock() != null) {
            delete(other);
          }
        }
      }
    } catch (IOException | OverlappingFileLockException e) {
      // It is just being made, or being removed by somebody else.
    }
  }
}
