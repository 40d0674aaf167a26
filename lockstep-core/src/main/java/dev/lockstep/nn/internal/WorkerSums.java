package dev.lockstep.nn.internal;

import static java.util.Objects.requireNonNull;

import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Lets a layer add up numbers with all other workers, in the middle of forward or backward. */
public final class WorkerSums implements AutoCloseable {
  private static final ThreadLocal<@Nullable UnaryOperator<double[]>> SUM = new ThreadLocal<>();

  private WorkerSums() {}

  /** For this thread, until closed. Null stands for a worker that is alone. */
  public static WorkerSums provide(@Nullable UnaryOperator<double[]> sum) {
    SUM.set(sum);
    return new WorkerSums();
  }

  public static boolean hasPeers() {
    return SUM.get() != null;
  }

  public static double[] sum(double[] values) {
    return requireNonNull(SUM.get()).apply(values);
  }

  @Override
  public void close() {
    SUM.remove();
  }
}
