package dev.lockstep.tensor.internal;

import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.Storage;
import org.jspecify.annotations.Nullable;

/**
 * Counts the memory of the tensors that no scope will free, and has the garbage collector run when
 * it has grown, as the JDK does for direct buffers. The collector sees only their small Java
 * objects, and would let gigabytes pile up.
 */
final class UnscopedMemory {
  private static final long LEAST_GROWTH = 128 << 20;

  /** What a tensor takes besides its elements. */
  private static final long OVERHEAD = 1 << 10;

  private static final long NO_STORAGE = 0;

  /** How many times a collection's own duration the baseline then stays where it is. */
  private static final long REST = 50;

  /** One tensor's part in the count. */
  static final class Entry extends WeakReference<NativeTensor> {
    private final long address;

    private Entry(NativeTensor tensor, long address) {
      super(tensor);
      this.address = address;
    }
  }

  /** Views share a storage, which counts once. */
  private record Usage(long bytes, int tensors) {}

  private static final Usage UNUSED = new Usage(0, 0);
  private static final Set<Entry> ENTRIES = new HashSet<>();
  private static final Map<Long, Usage> BY_ADDRESS = new HashMap<>();
  private static long total;

  /**
   * The total after the last collection, or the least that it has been since {@link #restEnd}. If
   * it fell at once, a large tensor that is made and closed in a loop would start one every time.
   */
  private static long baseline;

  private static long restEnd = System.nanoTime();

  /** What the heap held after the last collection. */
  private static long heap;

  @SuppressWarnings("unused") // Written so that the compiler keeps the allocation.
  private static volatile byte @Nullable [] garbage;

  private UnscopedMemory() {}

  static Entry add(NativeTensor tensor) {
    // Both are borrowed from the tensor. A sparse one has no storage, and an empty one no data.
    Storage storage = tensor.handle.has_storage() ? tensor.handle.storage() : null;
    Pointer data = storage == null ? null : storage.data();
    return storage == null || data == null
        ? add(new Entry(tensor, NO_STORAGE), 0)
        : add(new Entry(tensor, data.address()), storage.nbytes());
  }

  /** For a tensor that has been freed. */
  static synchronized void remove(Entry entry) {
    if (ENTRIES.remove(entry)) {
      Usage usage = BY_ADDRESS.getOrDefault(entry.address, UNUSED);
      if (usage.tensors() > 1) {
        BY_ADDRESS.put(entry.address, new Usage(usage.bytes(), usage.tensors() - 1));
      } else {
        BY_ADDRESS.remove(entry.address);
        total -= usage.bytes();
      }
      total -= OVERHEAD;
    }
  }

  private static synchronized Entry add(Entry entry, long bytes) {
    if (total < baseline && System.nanoTime() - restEnd > 0) {
      baseline = total;
    }
    Usage usage = BY_ADDRESS.getOrDefault(entry.address, UNUSED);
    ENTRIES.add(entry);
    BY_ADDRESS.put(entry.address, new Usage(bytes, usage.tensors() + 1));
    total += OVERHEAD + bytes - usage.bytes();
    if (total - baseline > allowedGrowth()) {
      removeCollected();
      // Ordinary collections may have done enough.
      if (total - baseline > allowedGrowth() / 2) {
        collect();
        removeCollected();
        baseline = total;
      }
    }
    return entry;
  }

  /** A collection takes time in proportion to the heap, so a large heap has them less often. */
  private static long allowedGrowth() {
    return Math.max(LEAST_GROWTH, Math.max(heap, baseline / 4));
  }

  private static void removeCollected() {
    ENTRIES.stream().filter(entry -> entry.refersTo(null)).toList().forEach(UnscopedMemory::remove);
  }

  private static void collect() {
    Runtime runtime = Runtime.getRuntime();
    WeakReference<Object> unreachable = new WeakReference<>(new Object());
    long start = System.nanoTime();
    runtime.gc();
    // Under -XX:+DisableExplicitGC only allocation starts a collection.
    for (long left = runtime.maxMemory();
        left > 0 && !unreachable.refersTo(null);
        left -= 1 << 16) {
      garbage = new byte[1 << 16];
    }
    heap = runtime.totalMemory() - runtime.freeMemory();
    restEnd = start + REST * (System.nanoTime() - start);
  }
}
