package dev.lockstep.jobs.internal.table;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.CacheFolder;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Versions;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Folders of staged data, each named by a fingerprint of what it was made from. A folder appears
 * whole or not at all, so jobs that start together need no lock.
 */
public final class Cache {
  /**
   * Part of every fingerprint. Raise it when the same files and settings would stage differently.
   */
  private static final int LAYOUT = 12;

  private static final Duration KEPT_UNUSED = Duration.ofDays(7);
  private static final Pattern OURS = Pattern.compile("[0-9a-f]{32}(\\.[0-9a-f-]{36})?");
  private static final Logger LOG = LoggerFactory.getLogger(Cache.class);

  /** A folder, and whether an earlier run made it. */
  public record Entry(Path folder, boolean reused) {}

  private Cache() {}

  /** The folder for a fingerprint, which {@code fill} makes if it is not there. */
  public static Entry get(String fingerprint, Consumer<Path> fill) {
    Path root = root();
    Path folder = root.resolve(hash(LAYOUT + Versions.all().get("lockstep") + fingerprint));
    try {
      boolean reused = Files.isDirectory(folder);
      if (reused) {
        Files.setLastModifiedTime(folder, FileTime.from(Instant.now()));
      } else {
        Files.createDirectories(root);
        evict(root);
        make(folder, fill);
      }
      LOG.debug("{} {}", reused ? "reusing" : "made", folder);
      return new Entry(folder, reused);
    } catch (IOException e) {
      throw cannotWrite(e);
    }
  }

  /**
   * A file that only this user could open, and that is gone once it is closed or the process ends.
   */
  public static FileChannel openScratchFile() {
    try {
      return FileChannel.open(
          Files.createTempFile(Files.createDirectories(root()), ".spool", ""),
          StandardOpenOption.READ,
          StandardOpenOption.WRITE,
          StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw cannotWrite(e);
    }
  }

  public static LockstepException cannotWrite(IOException cause) {
    return new LockstepException(
        Disk.cannotWrite(root(), cause).getMessage()
            + ". Set LOCKSTEP_CACHE to a folder with room for the staged data.",
        cause);
  }

  private static Path root() {
    return CacheFolder.of(System.getenv()).resolve("staged");
  }

  private static void make(Path folder, Consumer<Path> fill) throws IOException {
    Path draft = folder.resolveSibling(folder.getFileName() + "." + UUID.randomUUID());
    boolean posix = draft.getFileSystem().supportedFileAttributeViews().contains("posix");
    Files.createDirectory(draft);
    // The lock tells a draft in the making from one whose job was killed.
    try (FolderLock making = FolderLock.claim(draft, Duration.ZERO)) {
      if (posix) {
        // It holds a copy of data that others may not be allowed to read.
        Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rwx------"));
      }
      fill.accept(draft);
      Files.move(draft, folder, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      if (!Files.isDirectory(folder)) {
        throw e;
      }
      LOG.debug("another job staged {} first", folder);
    } finally {
      Disk.deleteFolder(draft);
    }
  }

  /** A running job has mapped its blocks, and so does not miss them. */
  private static void evict(Path root) {
    Instant limit = Instant.now().minus(KEPT_UNUSED);
    try (Stream<Path> entries = Files.list(root)) {
      for (Path entry : entries.toList()) {
        if (OURS.matcher(entry.getFileName().toString()).matches()
            && (Files.getLastModifiedTime(entry).toInstant().isBefore(limit)
                || (entry.getFileName().toString().contains(".")
                    && FolderLock.isAbandoned(entry)))) {
          // Renamed first, so that nobody finds it half deleted.
          Disk.deleteFolder(
              Files.move(entry, root.resolve(hash(entry.toString()) + "." + UUID.randomUUID())));
        }
      }
    } catch (IOException | LockstepException e) {
      LOG.debug("another job may be clearing {} too", root, e);
    }
  }

  private static String hash(String text) {
    return DigestUtils.sha256Hex(text).substring(0, 32);
  }
}
