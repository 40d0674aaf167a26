package dev.lockstep.comm.internal.transport;

import com.sun.jna.NativeLibrary;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.javacpp.chrono.Milliseconds;
import org.bytedeco.pytorch.AllreduceOptions;
import org.bytedeco.pytorch.BroadcastOptions;
import org.bytedeco.pytorch.ProcessGroupGloo;
import org.bytedeco.pytorch.ReduceOp;
import org.bytedeco.pytorch.TensorVector;
import org.bytedeco.pytorch.Work;

/**
 * One of libtorch's Gloo groups. Its own timeout is out of reach: {@link FailureDetector} aborts
 * it.
 */
public final class Gloo implements Transport, AutoCloseable {
  private static final Duration NEVER = Duration.ofDays(20);
  private static final Duration LOOKING_UP = Duration.ofMillis(200);
  private static final int UNUSED_TAG = 0x4c4b;
  private static final int ALL_TO_ALL_TAG = 1;
  private static final int SCHED_BATCH = 3;

  private final ProcessGroupGloo group;
  private final FailureDetector detector;
  private final int rank;
  private final int size;
  private final ReentrantLock inUse = new ReentrantLock();
  private final AtomicLong offered;
  private volatile boolean closed;
  private volatile boolean isStuck;

  /** The sends and receives that a thread is waiting for. Guarded by this, as is the next. */
  private List<Work> transfers = List.of();

  private boolean aborted;

  /**
   * Returns once all of the group's ranks have come. {@code name} must be new to the store. Call it
   * on a thread of its own, since Gloo's threads inherit that one's scheduling.
   *
   * @param offered counts the bytes that are handed over
   */
  public Gloo(
      RelayedStore store,
      String name,
      int rank,
      int size,
      FailureDetector detector,
      Duration deadline,
      AtomicLong offered) {
    this.offered = offered;
    this.detector = detector;
    this.rank = rank;
    this.size = size;
    stopPreempting();
    try (PointerScope scope = new PointerScope();
        MutedCout muted = new MutedCout()) {
      ProcessGroupGloo.Options options = ProcessGroupGloo.Options.create();
      options.timeout(new Milliseconds(deadline.toMillis()));
      options
          .threads(1)
          .devices()
          .push_back(ProcessGroupGloo.createDeviceForHostname(detector.own().address()));
      group = new ProcessGroupGloo(store.under(name), rank, size, options).retainReference();
      group.setTimeout(new Milliseconds(NEVER.toMillis()));
    } catch (RuntimeException e) {
      throw detector.broken(firstLine(e));
    }
  }

  public static String firstLine(RuntimeException e) {
    String line = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
    return line.replaceFirst("^\\[[^\\]]*\\] *", "");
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
    ReduceOp.RedOpType type =
        switch (op) {
          case MIN -> ReduceOp.RedOpType.MIN;
          case MAX -> ReduceOp.RedOpType.MAX;
          case SUM -> ReduceOp.RedOpType.SUM;
        };
    if (values.numel() > 0) {
      var handle = Handles.of(values);
      complete(
          values,
          () ->
              group.allreduce(
                  new TensorVector(handle), new AllreduceOptions().reduceOp(new ReduceOp(type))));
    }
  }

  @Override
  public void broadcast(Tensor values, int root) {
    if (values.numel() > 0) {
      var handle = Handles.of(values);
      complete(
          values,
          () -> group.broadcast(new TensorVector(handle), new BroadcastOptions().rootRank(root)));
    }
  }

  @Override
  public Tensor allGather(Tensor values) {
    Tensor all = Tensor.empty(values.dtype(), size * values.numel());
    if (values.numel() > 0) {
      complete(values, () -> group._allgather_base(Handles.of(all), Handles.of(values)));
    }
    return all.reshape(size, values.numel());
  }

  /**
   * It posts every receive before any send. Gloo's own all-to-all sends first, so that its word of
   * being ready to receive queues behind its data, and a link carries one direction at a time.
   */
  @Override
  public Tensor allToAll(Tensor values, long[] sent, long[] received) {
    Tensor all = Tensor.empty(values.dtype(), Arrays.stream(received).sum());
    try (Scope scope = Scope.open()) {
      List<Tensor> outgoing = Tensor.call("split_with_sizes", values.detach(), sent);
      List<Tensor> incoming = Tensor.call("split_with_sizes", all, received);
      incoming.get(rank).copyFrom(outgoing.get(rank));
      int[] peers = IntStream.range(1, size).map(step -> (rank + step) % size).toArray();
      perform(
          values,
          () -> {
            List<Work> posted = new ArrayList<>();
            for (int peer : peers) {
              if (received[peer] > 0) {
                posted.add(
                    group.recv(
                        new TensorVector(Handles.of(incoming.get(peer))), peer, ALL_TO_ALL_TAG));
              }
            }
            for (int peer : peers) {
              if (sent[peer] > 0) {
                posted.add(
                    group.send(
                        new TensorVector(Handles.of(outgoing.get(peer))), peer, ALL_TO_ALL_TAG));
              }
            }
            awaitTransfers(posted);
          });
    }
    return all;
  }

  /**
   * Fails the operation that is under way, from any thread. Gloo has no call for that, but closes
   * all its connections when a receive times out.
   */
  public synchronized void abort() {
    for (int peer = 0; peer < size && !closed; peer++) {
      if (peer != rank) {
        try (Tensor unsent = Tensor.zeros(1);
            PointerScope scope = new PointerScope()) {
          group
              .recv(new TensorVector(Handles.of(unsent)), peer, UNUSED_TAG)
              ._wait(new Milliseconds(1));
        } catch (RuntimeException expected) {
          // A connection that was closed already fails without closing the rest, so try each.
        }
      }
    }
    aborted = true;
    // A closed connection does not wake the receiver of a message that has come in part.
    transfers.forEach(Work::abort);
  }

  /** A group that another thread is still inside is left alone. */
  @Override
  public synchronized void close() {
    if (!isStuck && inUse.tryLock()) {
      try {
        closed = true;
        group.deallocate();
      } finally {
        inUse.unlock();
      }
    }
  }

  /**
   * From now on this thread, and those that it starts, do not displace another when they wake.
   * Gloo's network thread spins while another thread holds a connection's lock. If it has just
   * taken that thread's core, it spins for a whole time slice, which is many times a small
   * all-reduce.
   */
  private static void stopPreempting() {
    NativeLibrary.getProcess()
        .getFunction("sched_setscheduler")
        .invokeInt(new Object[] {0, SCHED_BATCH, new int[] {0}});
  }

  private void complete(Tensor values, Supplier<Work> operation) {
    perform(values, () -> await(operation.get()));
  }

  /**
   * Gloo's thread never wakes if a connection ends in the middle of a message. So this one looks up
   * now and then, and after a failure leaves that one behind. With the connections closed, nothing
   * more is written to its tensors.
   */
  private void await(Work work) {
    while (!endsSoon(work)) {
      if (detector.hasFailed()) {
        abort();
        if (!endsSoon(work)) {
          isStuck = true;
          throw new IllegalStateException("the operation was aborted");
        }
      }
    }
    work._wait();
  }

  /** A wait that times out throws, and leaves the operation running. */
  private static boolean endsSoon(Work work) {
    try {
      return work._wait(new Milliseconds(LOOKING_UP.toMillis()));
    } catch (RuntimeException e) {
      return work.isCompleted();
    }
  }

  /** Unless it is told otherwise, a send or receive keeps the timeout of the group's start. */
  private void awaitTransfers(List<Work> posted) {
    setTransfers(posted);
    try {
      for (Work transfer : posted) {
        if (!transfer._wait(new Milliseconds(NEVER.toMillis()))) {
          throw new IllegalStateException("the transfer was aborted");
        }
      }
    } finally {
      setTransfers(List.of());
    }
  }

  private synchronized void setTransfers(List<Work> posted) {
    transfers = posted;
    if (aborted) {
      transfers.forEach(Work::abort);
    }
  }

  /** The scope matters: a {@code Work} that is left open keeps the sockets open too. */
  private void perform(Tensor values, Runnable operation) {
    offered.addAndGet(values.numel() * values.dtype().bytes());
    detector.throwIfFailed();
    inUse.lock();
    try {
      if (closed) {
        throw new IllegalStateException("this communicator is closed");
      }
      try (PointerScope scope = new PointerScope()) {
        operation.run();
      } catch (RuntimeException e) {
        throw detector.broken(firstLine(e));
      }
    } finally {
      inUse.unlock();
    }
  }
}
