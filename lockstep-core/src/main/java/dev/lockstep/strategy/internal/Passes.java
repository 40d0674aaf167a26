package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.util.List;
import java.util.function.Supplier;

/** Runs one worker's micro-batches forward and backward. */
final class Passes {
  /** What a step does as its losses become known. */
  interface Observer {
    void add(Loss loss);

    /** After the last forward pass. */
    void open();

    /** Waits for the weights of all workers' losses. */
    LossTotals totals();
  }

  private final Workers workers;
  private final Backward backward;
  private final boolean synchronised;

  Passes(Workers workers, Module model, Backward backward) {
    this.workers = workers;
    this.backward = backward;
    synchronised = workers.count() > 1 && ReplicaModels.isSynchronised(model);
  }

  void run(List<Supplier<Loss>> microBatches, Observer observer) {
    int count = microBatches.size();
    if (count == 0) {
      serveSums();
      observer.open();
      if (synchronised) {
        observer.totals();
      }
    }
    for (int i = 0; i < count; i++) {
      // Factors would keep every micro-batch's activations alive.
      try (Scope scope = Scope.open();
          ManualGradients manual = ManualGradients.open(count == 1)) {
        Loss loss = microBatches.get(i).get();
        observer.add(loss);
        boolean last = i == count - 1;
        if (last) {
          serveSums();
          observer.open();
        }
        // A synchronised layer adds up the workers' gradients, so they must be on one scale.
        if (count == 1 && (synchronised || loss.terms().size() > 1)) {
          backward.whole(loss, observer.totals());
        } else {
          backward.termByTerm(loss, workers.count() * count, last);
        }
      }
    }
    serveSums();
  }

  private void serveSums() {
    if (synchronised) {
      workers.serveSums();
    }
  }
}
