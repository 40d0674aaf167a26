package dev.lockstep.tensor.internal;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.bytedeco.pytorch.Generator;
import org.jspecify.annotations.Nullable;

/**
 * All that tensors and layers keep for each thread, as PyTorch does, since {@code forward} takes no
 * context. It follows the Java thread, virtual or not, and only that thread touches it.
 */
public final class ThreadContext {
  private static final ThreadLocal<ThreadContext> CURRENT =
      ThreadLocal.withInitial(ThreadContext::new);

  /** A pass some of whose gradients are ours to compute, not libtorch's. */
  public interface ManualPass {
    /** Has something freed when the pass has ended. */
    void own(Runnable free);

    /** The second leaves whose gradients count as their weights'. */
    List<? extends Twinned> twins();

    /** Says that a gradient is itself being recorded, so that twins may have other uses. */
    void noteExtension();
  }

  /** A weight, and a second leaf on its memory. */
  public interface Twinned {
    NativeTensor weight();

    NativeTensor twin();
  }

  /** A change to what replicas share, which must wait while any of them reads. */
  public interface Change {
    void apply();
  }

  /** Holds a layer's change back until the step ends. Null outside a trainer. */
  public @Nullable Consumer<Change> atEndOfStep;

  /**
   * Adds numbers up with all other workers, in the middle of a pass. Null for one that is alone.
   */
  public @Nullable UnaryOperator<double[]> sumOverWorkers;

  public @Nullable ManualPass manualPass;
  public boolean autocast;

  /** The first that a gradient hook has thrown in this backward pass. */
  public @Nullable Throwable hookFailure;

  /** The innermost that is open. */
  @Nullable TensorArena arena;

  int gpu = Gpus.HOST;
  ThreadRandom random = new ThreadRandom(ThreadLocalRandom.current().nextLong());
  final Map<Integer, Generator> gpuGenerators = new HashMap<>();

  /** These two serve {@link GradientMode}, on virtual threads only. */
  boolean gradientsOff;

  @Nullable Runnable pinnedCall;

  private ThreadContext() {}

  public static ThreadContext current() {
    return CURRENT.get();
  }
}
