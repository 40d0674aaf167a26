package dev.lockstep.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One holder at a time for a folder, across processes. The system releases it if we die. */
public final class FolderLock implements AutoCloseable {
  private static final String FILE = ".lockstep.lock";
  private static final Duration RETRY = Duration.ofMillis(50);
  private static final Duration BEFORE_EVICTION = Duration.ofSeconds(1);

  /** Closing any channel to a file drops the process's lock on it, so we never open a second. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final FileChannel channel;
  private final Optional<Object> identity;

  private FolderLock(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
    identity = identityOf(file);
  }

  /** Takes the lock unless somebody holds it. */
  public static Optional<FolderLock> attempt(Path folder) {
    try {
      Path file = folder.toRealPath().resolve(FILE);
      if (!HELD.add(file)) {
        return Optional.empty();
      }
      FileChannel channel = null;
      boolean locked = false;
      try {
        channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        locked = channel.tryLock() != null;
        return locked ? Optional.of(new FolderLock(file, channel)) : Optional.empty();
      } finally {
        if (!locked) {
          release(file, channel);
        }
      }
    } catch (IOException e) {
      throw Disk.cannotWrite(folder, e);
    }
  }

  /** Whether a folder has been locked, not just now, and its holder is gone. */
  public static boolean isAbandoned(Path folder) {
    long made = folder.resolve(FILE).toFile().lastModified();
    Optional<FolderLock> lock =
        made > 0 && System.currentTimeMillis() - made > 1000 ? attempt(folder) : Optional.empty();
    lock.ifPresent(FolderLock::close);
    return lock.isPresent();
  }

  /** Waits for the lock. */
  public static FolderLock await(Path folder, Duration deadline) {
    String problem = "gave up waiting for another process to release " + folder.resolve(FILE);
    return poll(folder, deadline).orElseThrow(() -> new LockstepException(problem));
  }

  /** Takes the lock of a folder that is for one job, waiting this long at most. */
  public static FolderLock claim(Path folder, Duration patience) {
    return poll(folder, patience)
        .orElseThrow(() -> new BadInputException("another job is using " + folder));
  }

  /**
   * Frees a folder from a rank that the job has gone on without. One that is frozen would hold it
   * for ever, so the lock's file is removed, which that rank finds out before it writes again.
   */
  public static void evict(Path folder) {
    if (Files.isDirectory(folder)) {
      Path file = folder.resolve(FILE);
      poll(folder, BEFORE_EVICTION)
          .ifPresentOrElse(
              FolderLock::close, () -> Disk.writing(file, () -> Files.deleteIfExists(file)));
    }
  }

  /** Whether another holder has put its own lock in this one's place. See {@link #evict}. */
  public boolean isSuperseded() {
    Optional<Object> now = identityOf(file);
    return now.isPresent() && !now.equals(identity);
  }

  /** For just before a write. */
  public void requireHeld() {
    if (isSuperseded()) {
      throw new LockstepException("another process has taken over " + file.getParent());
    }
  }

  private static Optional<Object> identityOf(Path file) {
    try {
      return Optional.ofNullable(Files.readAttributes(file, BasicFileAttributes.class).fileKey());
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** File locks offer no wait with a deadline. */
  private static Optional<FolderLock> poll(Path folder, Duration deadline) {
    long start = System.nanoTime();
    Optional<FolderLock> lock = attempt(folder);
    while (lock.isEmpty()
        && System.nanoTime() - start < deadline.toNanos()
        && !Thread.currentThread().isInterrupted()) {
      Daemons.pause(RETRY);
      lock = attempt(folder);
    }
    return lock;
  }

  @Override
  public void close() {
    Disk.writing(file, () -> release(file, channel));
  }

  private static void release(Path file, @Nullable FileChannel channel) throws IOException {
    try {
      if (channel != null) {
        channel.close();
      }
    } finally {
      HELD.remove(file);
    }
  }
}
