package dev.lockstep.strategy.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.Reduction;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Nccl;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.Compression;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Handles;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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
  private @Nullable Nccl nccl;
  private boolean aborted;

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
    nccl = connection.get().orElse(null);
    weights.add(first);
    models.stream()
        .skip(1)
        .forEach(model -> weights.add(new SharedWeights(model, first.optimizer)));
    if (scaled) {
      weights.forEach(each -> scales.add(new LossScale(each.place)));
    }
  }

  /** For one run. Its views live in the current scope. */
  public Step step(Workers workers, double clipNorm, Compression compression, long steps) {
    version = -1;
    return new GpuStep(
        this, models.get(workers.replica()), workers, clipNorm, Network.wireOf(compression), steps);
  }

  public Optional<LossScale> lossScale() {
    return scales.stream().findFirst();
  }

  public boolean usesNccl() {
    return nccl != null;
  }

  /** After a failure, for the GPUs that wait for each other. */
  public void abort() {
    if (nccl != null) {
      nccl.abort();
      aborted = true;
    }
  }

  /** Before a run: an aborted NCCL group is of no more use. */
  public void reconnect() {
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

  SharedWeights weights(int replica) {
    return weights.get(replica);
  }

  @Nullable LossScale scale(int replica) {
    return scales.isEmpty() ? null : scales.get(replica);
  }

  /** See {@link Step#follow}. */
  void followFirst(Workers workers) {
    Rendezvous rendezvous = workers.rendezvous();
    if (models.size() > 1
        && rendezvous.fromFirst(workers.replica(), FOLLOWING, () -> version != versionOfFirst())) {
      if (workers.replica() > 0) {
        copyFirstTo(workers.replica());
      }
      noteUpdate(workers.replica());
      rendezvous.exchange(workers.replica(), FOLLOWING, true);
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
      nccl.allReduce(workers.replica(), values);
      return;
    }
    Rendezvous rendezvous = workers.rendezvous();
    // They belong to no scope, so that one replica's exception frees nothing that another reads.
    Tensor own = Gpus.toHost(values).keep();
    List<Tensor> parts = rendezvous.exchange(workers.replica(), ReplicaStep.STEP, own);
    values.copyFrom(
        rendezvous.fromFirst(
            workers.replica(),
            ReplicaStep.STEP,
            () -> {
              parts.stream().skip(1).forEach(part -> Tensor.call("add_.Tensor", own, part));
              return summing.call(
                  () -> {
                    summing.transport().allReduce(own, Reduction.SUM);
                    return own;
                  });
            }));
    rendezvous.exchange(workers.replica(), ReplicaStep.STEP, true);
    own.close();
  }

  private void copyFirstTo(int replica) {
    try (Scope scope = Scope.open()) {
      models.get(replica).loadState(models.get(0).state());
      Tensors state = weights.get(0).optimizerState();
      weights
          .get(replica)
          .optimizerState()
          .asMap()
          .forEach((name, own) -> own.copyFrom(state.get(name)));
    }
    System.arraycopy(
        weights.get(0).updates, 0, weights.get(replica).updates, 0, weights.get(0).updates.length);
    for (int part = 0; !scales.isEmpty() && part < scales.get(0).tensors().size(); part++) {
      scales.get(replica).tensors().get(part).copyFrom(scales.get(0).tensors().get(part));
    }
  }

  private long versionOfFirst() {
    return Stream.of(
            Stream.of(weights.get(0).weights),
            weights.get(0).tables.stream().map(SharedWeights.Table::weights),
            models.get(0).buffers().values().stream().map(Buffer::tensor))
        .flatMap(Function.identity())
        .mapToLong(Handles::versionOf)
        .sum();
  }
}
