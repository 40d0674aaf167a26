package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.tensor.internal.Libtorch;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * What {@link Replicas} are made from.
 *
 * @param replicas 0 to choose
 * @param threads 0 to choose
 * @param clipNorm infinite for no clipping
 */
record ReplicaSettings(
    Supplier<? extends Module> model,
    Optimizer optimizer,
    Consumer<Module> initialWeights,
    long seed,
    int batchSize,
    int replicas,
    int threads,
    int accumulation,
    double clipNorm,
    int prefetch,
    Duration stepTimeout) {

  /** The value of {@code prefetch} that leaves it to each dataset. */
  static final int DATASET_DECIDES = -1;

  Layout layout() {
    int cores = Cores.usable();
    if (threads > 0) {
      return new Layout(replicas > 0 ? replicas : Math.max(1, cores / threads), threads, cores);
    }
    return replicas > 0
        ? Layout.of(replicas, cores)
        : Layout.choose(cores, batchSize, Libtorch.threadsBlasPerCaller());
  }
}
