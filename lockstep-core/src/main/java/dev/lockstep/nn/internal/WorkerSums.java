package dev.lockstep.nn.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.internal.ThreadContext;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Lets a layer add up numbers with all other workers, in the middle of forward or backward. */
public final class WorkerSums implements AutoCloseable {

  private WorkerSums() {}

  /** For this thread, until closed. Null stands for a worker that is alone. */
  public static WorkerSums provide(@Nullable UnaryOperator<double[]> sum) {
    ThreadContext.current().sumOverWorkers = sum;
    return new WorkerSums();
  }

  public static boolean hasPeers() {
    return ThreadContext.current().sumOverWorkers != null;
  }

  public static double[] sum(double[] values) {
    return requireNonNull(ThreadContext.current().sumOverWorkers).apply(values);
  }

  @Override
  public void close() {
    ThreadContext.current().sumOverWorkers = null;
  }
}
