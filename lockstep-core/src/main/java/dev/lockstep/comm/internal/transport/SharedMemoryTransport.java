package dev.lockstep.comm.internal.transport;

import static dev.lockstep.comm.internal.transport.SharedSlots.SLOT_BYTES;
import static org.bytedeco.javacpp.Pointer.memcpy;

import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.internal.Share;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.bytedeco.javacpp.BytePointer;

/**
 * Sums and gathers among the ranks of one host through shared memory, on the caller's thread.
 * Through Gloo each would wake two threads several times, and copy its bytes through the kernel.
 * What no step sends is left to Gloo.
 */
public final class SharedMemoryTransport implements Transport {
  private final SharedSlots slots;
  private final Transport network;
  private final int rank;
  private final int size;
  private final AtomicLong offered;

  private SharedMemoryTransport(
      SharedSlots slots, Transport network, int rank, int size, AtomicLong offered) {
    this.slots = slots;
    this.network = network;
    this.rank = rank;
    this.size = size;
    this.offered = offered;
  }

  /**
   * All ranks of {@code network} call it. All get that back unless each can share memory, and is
   * {@code willing} to.
   *
   * @param offered counts the bytes that are handed over
   */
  public static Transport over(
      Transport network,
      int rank,
      int size,
      boolean willing,
      FailureDetector detector,
      AtomicLong offered) {
    return SharedSlots.open(network, rank, size, willing, detector)
        .<Transport>map(slots -> new SharedMemoryTransport(slots, network, rank, size, offered))
        .orElse(network);
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public void allReduce(Tensor values, Op op) {
    if (op != Op.SUM) {
      network.allReduce(values, op);
      return;
    }
    long count = values.numel();
    int width = values.dtype().bytes();
    offered.addAndGet(count * width);
    long most = SLOT_BYTES / width;
    try (Scope scope = Scope.open()) {
      Tensor flat = Tensor.call("view", values.detach(), new long[] {count}).get(0);
      for (long done = 0; done < count; done += most) {
        sumPiece(flat.narrow(0, done, Math.min(most, count - done)), width);
      }
    }
  }

  @Override
  public Tensor allGather(Tensor values) {
    long count = values.numel();
    Tensor all = Tensor.empty(values.dtype(), size, count);
    long bytes = count * values.dtype().bytes();
    offered.addAndGet(bytes);
    for (long done = 0; done < bytes; done += SLOT_BYTES) {
      long length = Math.min(SLOT_BYTES, bytes - done);
      memcpy(slots.outgoing(0), bytesOf(values).position(done), length);
      slots.meet();
      BytePointer into = bytesOf(all);
      for (int from = 0; from < size; from++) {
        memcpy(into.position(from * bytes + done), slots.incoming(from, 0), length);
      }
    }
    return all;
  }

  /** A slot has a cell for each rank that is to read it. */
  @Override
  public void reduceScatter(List<Tensor> parts) {
    Tensor own = parts.get(rank);
    int width = own.dtype().bytes();
    long cell = (long) SLOT_BYTES / size / width * width;
    long[] bytes = bytesOfEach(parts);
    long longest = Arrays.stream(bytes).max().orElseThrow();
    offered.addAndGet(Arrays.stream(bytes).sum() - bytes[rank]);
    for (long done = 0; done < longest; done += cell) {
      for (int to = 0; to < size; to++) {
        if (to != rank && done < bytes[to]) {
          memcpy(
              slots.outgoing(to * cell),
              bytesOf(parts.get(to)).position(done),
              Math.min(cell, bytes[to] - done));
        }
      }
      slots.meet();
      if (done < bytes[rank]) {
        addIncoming(own, done / width, Math.min(cell, bytes[rank] - done) / width, rank * cell);
      }
    }
  }

  @Override
  public void allGatherParts(List<Tensor> parts) {
    long[] bytes = bytesOfEach(parts);
    long longest = Arrays.stream(bytes).max().orElseThrow();
    offered.addAndGet(bytes[rank]);
    for (long done = 0; done < longest; done += SLOT_BYTES) {
      if (done < bytes[rank]) {
        memcpy(
            slots.outgoing(0),
            bytesOf(parts.get(rank)).position(done),
            Math.min(SLOT_BYTES, bytes[rank] - done));
      }
      slots.meet();
      for (int from = 0; from < size; from++) {
        if (from != rank && done < bytes[from]) {
          memcpy(
              bytesOf(parts.get(from)).position(done),
              slots.incoming(from, 0),
              Math.min(SLOT_BYTES, bytes[from] - done));
        }
      }
    }
  }

  @Override
  public void broadcast(Tensor values, int root) {
    network.broadcast(values, root);
  }

  @Override
  public Tensor allToAll(Tensor values, long[] sent, long[] received) {
    return network.allToAll(values, sent, received);
  }

  /** Each rank adds up one share, and then takes the others', so all end with the same bits. */
  private void sumPiece(Tensor piece, int width) {
    long count = piece.numel();
    Share own = Share.of(count, rank, size);
    long start = own.start() * width;
    long end = own.end() * width;
    BytePointer bytes = bytesOf(piece);
    memcpy(slots.outgoing(0), bytes.position(0), start);
    memcpy(slots.outgoing(end), bytes.position(end), count * width - end);
    slots.meet();
    if (own.length() > 0) {
      addIncoming(piece, own.start(), own.length(), start);
    }
    memcpy(slots.outgoing(0), bytes.position(start), end - start);
    slots.meet();
    for (int from = 0; from < size; from++) {
      if (from != rank) {
        Share share = Share.of(count, from, size);
        memcpy(
            bytes.position(share.start() * width), slots.incoming(from, 0), share.length() * width);
      }
    }
  }

  /** Adds what the others' slots hold from the byte {@code offset} on to some of the values. */
  private void addIncoming(Tensor values, long first, long count, long offset) {
    try (Scope scope = Scope.open()) {
      Tensor sum = values.narrow(0, first, count);
      Tensor term = Tensor.empty(values.dtype(), count);
      long bytes = count * values.dtype().bytes();
      for (int from = 0; from < size; from++) {
        if (from != rank) {
          memcpy(bytesOf(term), slots.incoming(from, offset), bytes);
          Tensor.call("add_.Tensor", sum, term);
        }
      }
    }
  }

  private static long[] bytesOfEach(List<Tensor> parts) {
    return parts.stream().mapToLong(part -> part.numel() * part.dtype().bytes()).toArray();
  }

  private static BytePointer bytesOf(Tensor values) {
    return new BytePointer(Handles.memoryOf(values));
  }
}
