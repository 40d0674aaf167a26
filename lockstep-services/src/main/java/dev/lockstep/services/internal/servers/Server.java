package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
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
  static final String AVERAGE = "average";
  static final String KEEP = "keep";
  static final String RESTORE = "restore";
  static final String SAVE = "save";

  private final Supplier<Optimizer> optimizer;
  private final @Nullable Supplier<Path> first;
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  /** All steps before this one have been applied, and so have those in {@link #applied}. */
  private long next;

  private final Set<Long> applied = new HashSet<>();
  private final Map<Integer, PushedGradient> slices = new TreeMap<>();
  private int expectedSlices;
  private OptionalDouble measured = OptionalDouble.empty();
  private @Nullable ServerShard shard;

  Server(Supplier<Optimizer> optimizer, @Nullable Supplier<Path> first) {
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
        part.copyFrom(
            PushedGradient.floats(in.bytes(), "a part of the dense weights", part.numel()));
      }
      case GET -> {
        return new Packet().put(shard().dense(in.whole(), in.whole(), in.whole()).toBytes());
      }
      case COUNTS -> {
        return new Packet().put(shard().store.updates);
      }
      case PULL -> {
        return shard().pull(in);
      }
      case PUSH -> {
        WorkItem item = WorkItem.read(in);
        push(item, in.number(), in);
        if (item.runsOn()) {
          return new Packet().put(shard().dense(0, 0, shard().denseLength()).toBytes());
        }
      }
      case MEASURE -> {
        return new Packet().put(measure(in.whole()));
      }
      case COMMIT -> commit(in.whole(), in.number(), in.number());
      case AVERAGE -> shard().showAverage(in.whole() == 1);
      case KEEP -> shard().keep();
      case RESTORE -> shard().tables.forEach(TablePart::restore);
      case SAVE -> {
        return shard().save(in.text());
      }
      default -> throw new BadInputException("a server has no call " + Spelling.quote(name));
    }
    return new Packet();
  }

  private void open(int server, int servers, ShardSpec spec) {
    Require.that(
        server >= 0 && server < servers, "there is no server " + server + " among " + servers);
    if (shard == null) {
      shard = new ServerShard(spec, server, servers, optimizer.get(), first);
      next = spec.steps();
    }
  }

  private void push(WorkItem item, double clip, Packet.Reader in) {
    boolean whole = item.kind() == WorkItem.Kind.STEP;
    Require.that(
        clip >= 0 && clip <= 1 && Double.isFinite(item.rate()),
        "the push has no usable rate or clipping factor");
    if (item.step() < next
        || applied.contains(item.step())
        || (!whole && slices.containsKey(item.part()))) {
      return;
    }
    Require.that(
        whole || (item.step() == next && item.part() >= 0 && item.part() < item.parts()),
        "slice " + item.part() + " of step " + item.step() + " is not due");
    PushedGradient gradient = PushedGradient.read(in, shard().store, shard().tables);
    if (whole) {
      try (gradient) {
        shard().add(List.of(gradient));
      }
      apply(item.step(), clip, item.rate());
    } else {
      slices.put(item.part(), gradient);
      expectedSlices = item.parts();
    }
  }

  private double measure(long step) {
    Require.that(
        step == next && !slices.isEmpty() && slices.size() == expectedSlices,
        "step " + step + " has not come whole");
    if (measured.isEmpty()) {
      measured = OptionalDouble.of(shard().measure(List.copyOf(slices.values())));
    }
    return measured.getAsDouble();
  }

  private void commit(long step, double clip, double rate) {
    if (step >= next) {
      Require.that(step == next && measured.isPresent(), "step " + step + " has not been measured");
      apply(step, clip, rate);
      forgetSlices();
    }
  }

  private void apply(long step, double clip, double rate) {
    shard().apply(Verdict.told(clip), rate);
    applied.add(step);
    while (applied.remove(next)) {
      next++;
    }
  }

  private void forgetSlices() {
    slices.values().forEach(PushedGradient::close);
    slices.clear();
    measured = OptionalDouble.empty();
  }

  private ServerShard shard() {
    Require.that(shard != null, "this server holds no model yet");
    return requireNonNull(shard);
  }
}
