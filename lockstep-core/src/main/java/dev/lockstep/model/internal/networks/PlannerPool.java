package dev.lockstep.model.internal.networks;

import dev.lockstep.LockstepException;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.nn.internal.Signature;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;

/** Lends each thread that predicts with a module a planner, and with it memory of its own. */
final class PlannerPool implements AutoCloseable {
  /** Planning a pass costs several eager ones, so sequences of ever new lengths run eagerly. */
  private static final int MOST_ROW_SHAPES = 4;

  private final Module module;

  /** A plan never blocks, so more callers than this would only take more memory. */
  private final Semaphore turns = new Semaphore(2 * Runtime.getRuntime().availableProcessors());

  private final Deque<Planner> idle = new ConcurrentLinkedDeque<>();

  /** Those of one row that have plans. */
  private final Set<Signature> rowShapes = ConcurrentHashMap.newKeySet();

  PlannerPool(Module module) {
    this.module = module;
  }

  /** See {@link Planner#infer}. */
  Optional<Tensors> infer(Tensors inputs) {
    Signature signature = Signature.of(inputs);
    if (!isPlanned(signature)) {
      return Optional.empty();
    }
    awaitTurn();
    Planner own = null;
    try {
      own = Objects.requireNonNullElseGet(idle.poll(), () -> new Planner(module, false, null));
      return own.infer(inputs, signature);
    } finally {
      if (own != null) {
        idle.push(own);
      }
      turns.release();
    }
  }

  /** See {@link ModulePool#warmUp}. */
  void warmUp(int callers, Runnable predictions) {
    List<Planner> warm = new ArrayList<>();
    try {
      while (warm.size() < callers) {
        predictions.run();
        if (idle.isEmpty()) {
          return;
        }
        // Set aside, so that the next round has to make another.
        warm.add(idle.pop());
      }
    } finally {
      idle.addAll(warm);
    }
  }

  /** Once no prediction is under way. */
  @Override
  public void close() {
    idle.forEach(Planner::close);
    idle.clear();
  }

  private boolean isPlanned(Signature inputs) {
    if (inputs.rows() == 0) {
      return false;
    }
    Signature row = inputs.withRows(1);
    if (rowShapes.size() < MOST_ROW_SHAPES) {
      rowShapes.add(row);
    }
    return rowShapes.contains(row);
  }

  private void awaitTurn() {
    try {
      if (!turns.tryAcquire()) {
        turns.acquire();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while waiting to predict", e);
    }
  }
}
