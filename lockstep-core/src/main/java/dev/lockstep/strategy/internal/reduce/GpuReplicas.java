package dev.lockstep.strategy.internal.reduce;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Nccl;
import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.internal.threads.ReplicaBarrier;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.LossScale;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.SparseTable;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the replicas of a process keep on their GPUs from run to run, and how they add up. */
public final class GpuReplicas implements AutoCloseable {
  private static final String FOLLOWING = "the copying of the first replica's weights";

  private final List<Module> models;
  private final List<SharedWeights> weights = new ArrayList<>();
  private final List<LossScale> scales = new ArrayList<>();
  private final Group summing;
  private final Supplier<Optional<Nccl>> connection;
  private final boolean ranksShareAProcess;

  /** Replica 0 holds it alone while sums are queued, and the prefetching threads share it. */
  private final ReadWriteLock driver = new ReentrantReadWriteLock();

  private @Nullable Nccl nccl;
  private boolean aborted;
  private volatile boolean inDoubt;

  /** Of the first replica's weights, when it last updated them. */
  private long version = -1;

  /**
   * @param models each on its GPU
   * @param first the weights of the first, which stay the caller's
   * @param connection makes a new one, or none where sums go through the host; all ranks call it
   */
  public GpuReplicas(
      List<Module> models,
      SharedWeights first,
      boolean scaled,
      Group summing,
      Supplier<Optional<Nccl>> connection) {
    this.models = models;
    this.summing = summing;
    this.connection = connection;
    ranksShareAProcess =
        summing.members().stream().map(each -> List.of(each.host(), each.pid())).distinct().count()
            < summing.size();
    nccl = connection.get().orElse(null);
    weights.add(first);
    models.stream()
        .skip(1)
        .forEach(model -> weights.add(new SharedWeights(model, first.store.rule)));
    if (scaled) {
      weights.forEach(each -> scales.add(new LossScale(each.place)));
    }
  }

  /** For one run. Its views live in the current scope. */
  public Reducer reducer(Workers workers, Compression compression, long steps) {
    version = -1;
    return new GpuReducer(this, workers, RankMessages.wireOf(compression), steps);
  }

  public Optional<LossScale> lossScale() {
    return scales.stream().findFirst();
  }

  public boolean usesNccl() {
    return nccl != null;
  }

  /** Throws if a sum may have been cut short. Call it after reading from a GPU. */
  public void requireWholeSums() {
    if (nccl != null) {
      nccl.throwIfAborted();
    }
  }

  public boolean hasSoundWeights() {
    return !inDoubt;
  }

  /** Between runs: throws if a failure has left weights that follow from no step. */
  public void requireSoundWeights() {
    if (inDoubt) {
      throw new IllegalStateException(
          "the last run failed while the GPUs were adding up, so these weights may hold part of a step; go on from a checkpoint");
    }
  }

  /** Takes the steps that overflowed out of the first replica's counts. It waits for the GPU. */
  public void settleUpdateCounts() {
    lossScale().ifPresent(scale -> scale.uncountOverflows(weights.get(0).store.updates));
  }

  /** After a failure, for the GPUs that wait for each other. */
  public void abort(boolean isAnyReplicaStuck) {
    if (nccl != null) {
      inDoubt |= isAnyReplicaStuck;
      nccl.abort();
      aborted = true;
    }
  }

  /** Before a run: an aborted NCCL group is of no more use. */
  public void reconnect() {
    requireSoundWeights();
    if (aborted) {
      Nccl fresh = connection.get().orElseThrow();
      requireNonNull(nccl).close();
      nccl = fresh;
      aborted = false;
    }
  }

  @Override
  public void close() {
    if (nccl != null) {
      nccl.close();
    }
    weights.stream().skip(1).forEach(SharedWeights::close);
    scales.forEach(LossScale::close);
  }

  public SharedWeights weights(int replica) {
    return weights.get(replica);
  }

  @Nullable LossScale scale(int replica) {
    return scales.isEmpty() ? null : scales.get(replica);
  }

  void doubtWeights() {
    inDoubt = true;
  }

  /** See {@link DeviceQueue#prefetching}. */
  <T> T prefetching(Supplier<T> work) {
    driver.readLock().lock();
    try {
      return work.get();
    } finally {
      driver.readLock().unlock();
    }
  }

  /** See {@link DeviceQueue#follow}. */
  void followFirst(Workers workers) {
    ReplicaBarrier barrier = workers.barrier();
    if (models.size() > 1
        && barrier.fromFirst(workers.replica(), FOLLOWING, () -> version != versionOfFirst())) {
      if (workers.replica() > 0) {
        copyFirstTo(workers.replica());
      }
      noteUpdate(workers.replica());
      barrier.exchange(workers.replica(), FOLLOWING, true);
    }
  }

  void noteUpdate(int replica) {
    if (replica == 0 && models.size() > 1) {
      version = versionOfFirst();
    }
  }

  /**
   * Sums a contiguous tensor over all workers, in place. Through the host, it waits for the GPU.
   */
  void allReduce(Workers workers, Tensor values) {
    if (workers.count() == 1 || values.numel() == 0) {
      return;
    } else if (nccl != null) {
      queueSum(nccl, workers, values);
      return;
    }
    ReplicaBarrier barrier = workers.barrier();
    // They belong to no scope, so that one replica's exception frees nothing that another reads.
    Tensor own = DeviceTensors.toHost(values).keep();
    List<Tensor> parts = barrier.exchange(workers.replica(), Workers.STEP, own);
    values.copyFrom(barrier.fromFirst(workers.replica(), Workers.STEP, () -> sumOnHost(parts)));
    barrier.exchange(workers.replica(), Workers.STEP, true);
    own.close();
  }

  /**
   * A call that takes or frees memory may hold the driver until all the process's kernels have
   * ended. If one GPU's all-reduce is queued by then and another's is not, they never do. So no
   * thread uses the driver for anything else from the first of them to the last.
   */
  private void queueSum(Nccl group, Workers workers, Tensor values) {
    if (models.size() == 1 && !ranksShareAProcess) {
      group.allReduce(0, values);
      return;
    }
    boolean first = workers.replica() == 0;
    if (first) {
      driver.writeLock().lock();
    }
    try {
      meet(workers);
      group.allReduce(workers.replica(), values);
      meet(workers);
    } finally {
      if (first) {
        driver.writeLock().unlock();
      }
    }
  }

  private void meet(Workers workers) {
    if (ranksShareAProcess) {
      workers.gather(Workers.STEP, new Packet());
    } else {
      workers.barrier().exchange(workers.replica(), Workers.STEP, true);
    }
  }

  private void copyFirstTo(int replica) {
    try (Scope scope = Scope.open()) {
      models.get(replica).loadState(models.get(0).state());
      Tensors state = weights.get(0).optimizerState();
      Tensors own = weights.get(replica).optimizerState();
      own.asMap().forEach((name, each) -> each.copyFrom(state.get(name)));
    }
    long[] counts = weights.get(0).store.updates;
    System.arraycopy(counts, 0, weights.get(replica).store.updates, 0, counts.length);
    lossScale().ifPresent(first -> scales.get(replica).copyFrom(first));
  }

  private long versionOfFirst() {
    return Stream.of(
            Stream.of(weights.get(0).store.weights),
            weights.get(0).store.tables.values().stream().map(SparseTable::weights),
            models.get(0).buffers().values().stream().map(Buffer::tensor))
        .flatMap(Function.identity())
        .mapToLong(Handles::versionOf)
        .sum();
  }

  /** Into the first replica's part. */
  private Tensor sumOnHost(List<Tensor> parts) {
    Tensor sum = parts.get(0);
    parts.stream().skip(1).forEach(part -> Tensor.call("add_.Tensor", sum, part));
    return summing.sum(sum);
  }
}
