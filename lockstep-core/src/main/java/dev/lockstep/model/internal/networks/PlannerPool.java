package dev.lockstep.model.internal.networks;

import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.tensor.Tensors;
import java.util.Deque;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;

/** Lends each thread that predicts with a module a planner, and with it memory of its own. */
final class PlannerPool implements AutoCloseable {
  private final Module module;

  /** A plan never blocks, so more callers than this would only take more memory. */
  private final Semaphore turns = new Semaphore(2 * Runtime.getRuntime().availableProcessors());

  private final Deque<Planner> idle = new ConcurrentLinkedDeque<>();

  PlannerPool(Module module) {
    this.module = module;
  }

  /** See {@link Planner#infer}. */
  Optional<Tensors> infer(Tensors inputs) {
    turns.acquireUninterruptibly();
    Planner own = null;
    try {
      own = Objects.requireNonNullElseGet(idle.poll(), () -> new Planner(module, false, null));
      return own.infer(inputs);
    } finally {
      if (own != null) {
        idle.push(own);
      }
      turns.release();
    }
  }

  /** Once no prediction is under way. */
  @Override
  public void close() {
    idle.forEach(Planner::close);
    idle.clear();
  }
}
