package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The calls that a parameter server answers. Each may be repeated: a step is applied once, however
 * often it comes.
 */
final class Server implements Calls, AutoCloseable {
  static final String OPEN = "open";
  static final String PUT = "put";
  static final String GET = "get";
  static final String COUNTS = "counts";
  static final String PULL = "pull";
  static final String PUSH = "push";
  static final String MEASURE = "measure";
  static final String COMMIT = "commit";
  static final String KEEP = "keep";
  static final String RESTORE = "restore";
  static final String SAVE = "save";

  private final Optimizer optimizer;
  private final @Nullable Supplier<Path> first;
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  /** All steps before this one have been applied, and so have those in {@link #applied}. */
  private long next;

  private final Set<Long> applied = new HashSet<>();
  private final Map<Integer, Gradient> slices = new TreeMap<>();
  private int expectedSlices;
  private @Nullable Gradient measured;
  private @Nullable ServerShard shard;

  Server(Optimizer optimizer, @Nullable Supplier<Path> first) {
    this.optimizer = optimizer;
    this.first = first;
  }

  @Override
  public byte[] call(String name, byte[] body) {
    Lock held = name.equals(PULL) ? lock.readLock() : lock.writeLock();
    held.lock();
    try (Scope scope = Scope.open()) {
      return answer(name, new Packet.Reader(body)).bytes();
    } finally {
      held.unlock();
    }
  }

  @Override
  public void close() {
    // A call that is still running keeps its memory.
    if (lock.writeLock().tryLock()) {
      try {
        forgetSlices();
        Optional.ofNullable(shard).ifPresent(ServerShard::close);
        shard = null;
      } finally {
        lock.writeLock().unlock();
      }
    }
  }

  private Packet answer(String name, Packet.Reader in) {
    switch (name) {
      case OPEN -> open((int) in.whole(), (int) in.whole(), ShardSpec.fromJson(in.text()));
      case PUT -> {
        Tensor part = shard().dense(in.whole(), in.whole(), in.whole());
        part.copyFrom(Gradient.floats(in.bytes(), "a part of the dense weights", part.numel()));
      }
      case GET -> {
        return new Packet().put(shard().dense(in.whole(), in.whole(), in.whole()).toBytes());
      }
      case COUNTS -> {
        return new Packet().put(shard().updates);
      }
      case PULL -> {
        return shard().pull(in);
      }
      case PUSH -> {
        WorkItem order = WorkItem.read(in);
        push(order, in.number(), in);
        if (order.runsOn()) {
          return new Packet().put(shard().dense(0, 0, shard().denseLength()).toBytes());
        }
      }
      case MEASURE -> {
        return new Packet().put(measure(in.whole()));
      }
      case COMMIT -> commit(in.whole(), in.number(), in.number());
      case KEEP -> shard().keep();
      case RESTORE -> shard().tables.forEach(TablePart::restore);
      case SAVE -> {
        return shard().save(in.text());
      }
      default -> throw new BadInputException("a server has no call " + Spelling.quote(name));
    }
    return new Packet();
  }

  private void open(int server, int servers, ShardSpec holdings) {
    Require.that(
        server >= 0 && server < servers, "there is no server " + server + " among " + servers);
    if (shard == null) {
      shard = new ServerShard(holdings, server, servers, optimizer, first);
      next = holdings.steps();
    }
  }

  private void push(WorkItem order, double clip, Packet.Reader in) {
    boolean whole = order.kind() == WorkItem.Kind.STEP;
    Require.that(
        clip >= 0 && clip <= 1 && Double.isFinite(order.rate()),
        "the push has no usable rate or clipping factor");
    if (order.step() < next
        || applied.contains(order.step())
        || (!whole && slices.containsKey(order.part()))) {
      return;
    }
    Require.that(
        whole || (order.step() == next && order.part() >= 0 && order.part() < order.parts()),
        "slice " + order.part() + " of step " + order.step() + " is not due");
    Gradient gradient = Gradient.read(in, shard().denseLength(), shard().tables);
    if (whole) {
      apply(order.step(), gradient, clip, order.rate());
    } else {
      slices.put(order.part(), gradient);
      expectedSlices = order.parts();
    }
  }

  private double measure(long step) {
    Require.that(
        step == next && !slices.isEmpty() && slices.size() == expectedSlices,
        "step " + step + " has not come whole");
    if (measured == null) {
      measured = Gradient.sum(List.copyOf(slices.values()));
    }
    return measured.squares();
  }

  private void commit(long step, double clip, double rate) {
    if (step >= next) {
      Require.that(step == next && measured != null, "step " + step + " has not been measured");
      apply(step, requireNonNull(measured), clip, rate);
      forgetSlices();
    }
  }

  private void apply(long step, Gradient gradient, double clip, double rate) {
    try (gradient) {
      shard().apply(gradient, clip, rate);
    }
    applied.add(step);
    while (applied.remove(next)) {
      next++;
    }
  }

  private void forgetSlices() {
    slices.values().forEach(Gradient::close);
    slices.clear();
    Optional.ofNullable(measured).ifPresent(Gradient::close);
    measured = null;
  }

  private ServerShard shard() {
    Require.that(shard != null, "this server holds no model yet");
    return requireNonNull(shard);
  }
}
