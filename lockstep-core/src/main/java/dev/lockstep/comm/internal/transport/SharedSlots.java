package dev.lockstep.comm.internal.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.comm.internal.membership.FailureDetector;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.bytedeco.javacpp.BytePointer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Memory that the ranks of one host have all mapped, as one of them sees it. In a round each writes
 * to its own slot, calls {@link #meet}, and reads the others'. Rounds alternate between two sets of
 * slots: a rank can be only one round ahead, so it never overwrites what another still reads.
 */
final class SharedSlots {
  /** A slot stays in a core's cache between its writing and its reading. */
  static final int SLOT_BYTES = 256 << 10;

  private static final Path FOLDER = Path.of("/dev/shm");
  private static final String PREFIX = "lockstep-";

  /** Each rank's count of rounds has cache lines of its own. */
  private static final int COUNT_BYTES = 128;

  private static final int RANK_BYTES = COUNT_BYTES + 2 * SLOT_BYTES;
  private static final VarHandle COUNT =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  /** A sleep is longer than a small step, so a rank stays awake for this long. */
  private static final long AWAKE_NANOS = 5_000_000;

  private static final long LONGEST_SLEEP_NANOS = 2_000_000;

  private final ByteBuffer memory;
  private final BytePointer start;
  private final int rank;
  private final int size;
  private final FailureDetector detector;
  private long rounds;

  private SharedSlots(ByteBuffer memory, int rank, int size, FailureDetector detector) {
    this.memory = memory;
    this.rank = rank;
    this.size = size;
    this.detector = detector;
    start = new BytePointer(memory);
  }

  /**
   * All ranks call it. It is empty for all unless each is {@code willing} and can map the file,
   * which containers on one host may not. The file has no name once this returns.
   */
  static Optional<SharedSlots> open(
      Transport network, int rank, int size, boolean willing, FailureDetector detector) {
    ByteGather ranks = new ByteGather(network, size);
    String made = rank == 0 && willing ? create(size) : "";
    try {
      String name = new String(ranks.gather(made.getBytes(UTF_8)).get(0), UTF_8);
      ByteBuffer memory = willing && name.matches(PREFIX + "\\d+") ? map(name, size) : null;
      boolean all =
          ranks.gather(new byte[memory == null ? 0 : 1]).stream().allMatch(each -> each.length > 0);
      if (!all && willing && rank == 0) {
        LoggerFactory.getLogger(SharedSlots.class)
            .info("the ranks of this host cannot share {}, so they sum through sockets", FOLDER);
      }
      return Optional.ofNullable(all ? memory : null)
          .map(mapped -> new SharedSlots(mapped, rank, size, detector));
    } finally {
      delete(made);
    }
  }

  /** A place in this rank's slot of the coming round. It holds until the next call. */
  BytePointer outgoing(long offset) {
    return at(rank, rounds, offset);
  }

  /** A place in a rank's slot of the round just met. It holds until the next call. */
  BytePointer incoming(int from, long offset) {
    return at(from, rounds - 1, offset);
  }

  /** Waits until all ranks have written their slots, or the job has failed. */
  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the yield.
  void meet() {
    detector.throwIfFailed();
    COUNT.setVolatile(memory, rank * RANK_BYTES, ++rounds);
    boolean interrupted = false;
    long began = System.nanoTime();
    for (int other = 0; other < size; other++) {
      while ((long) COUNT.getVolatile(memory, other * RANK_BYTES) < rounds) {
        detector.throwIfFailed();
        long waited = System.nanoTime() - began;
        if (waited < AWAKE_NANOS) {
          Thread.yield();
        } else {
          // An interrupted thread would not sleep, and only the job's failure may end a round
          // early.
          interrupted |= Thread.interrupted();
          LockSupport.parkNanos(this, Math.min(waited / 32, LONGEST_SLEEP_NANOS));
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private BytePointer at(int owner, long round, long offset) {
    return start.position(
        (long) owner * RANK_BYTES + COUNT_BYTES + round % 2 * SLOT_BYTES + offset);
  }

  /** The name of a file that only this user can open, or none. */
  private static String create(int size) {
    String name = "";
    try {
      Path file = Files.createTempFile(FOLDER, PREFIX, "");
      name = file.toFile().getName();
      // A full folder must fail here: through the mapping it would be a SIGBUS.
      Files.write(file, new byte[size * RANK_BYTES]);
      return name;
    } catch (IOException e) {
      delete(name);
      return "";
    }
  }

  private static @Nullable ByteBuffer map(String name, int size) {
    try (FileChannel file = FileChannel.open(FOLDER.resolve(name), READ, WRITE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, (long) size * RANK_BYTES);
    } catch (IOException e) {
      return null;
    }
  }

  private static void delete(String name) {
    if (!name.isEmpty()) {
      boolean unused = FOLDER.resolve(name).toFile().delete();
    }
  }
}
