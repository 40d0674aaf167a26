package dev.lockstep.strategy.internal.weights;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.optim.internal.Skipping;
import dev.lockstep.tensor.Tensor;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Whether a step is applied, and by how much its gradient is clipped. It follows from the summed
 * loss and gradient alone, so all workers reach the same one. The host decides at once. A GPU
 * decides by itself, with a mask, so that nobody waits for it.
 */
public final class Verdict {
  private static final double EPSILON = 1e-6;

  private final LossTotals loss;
  private final DoubleSupplier norm;
  private final double factor;

  /** Null unless a GPU has it. */
  private final @Nullable Tensor factorOnGpu;

  private final @Nullable Skipping skipping;

  private Verdict(
      LossTotals loss,
      DoubleSupplier norm,
      double factor,
      @Nullable Tensor factorOnGpu,
      @Nullable Skipping skipping) {
    this.loss = loss;
    this.norm = norm;
    this.factor = factor;
    this.factorOnGpu = factorOnGpu;
    this.skipping = skipping;
  }

  /**
   * On the host. It throws if the loss or the gradient is not finite.
   *
   * @param squares the square of the whole gradient's norm
   * @param clipNorm infinite for no clipping
   * @param culprits names the ranks that it comes from, if there are several
   */
  public static Verdict of(
      LossTotals loss, double squares, double clipNorm, Supplier<List<String>> culprits) {
    if (!isFinite(loss.value()) || !isFinite(squares)) {
      throw new NotFinite(loss.value(), culprits.get());
    }
    double norm = Math.sqrt(squares);
    return new Verdict(loss, () -> norm, Math.min(1, clipNorm / (norm + EPSILON)), null, null);
  }

  /** For a server, which is told the {@link #clipFactor} by whoever has seen the whole gradient. */
  public static Verdict told(double clipFactor) {
    return new Verdict(new LossTotals(), () -> Double.NaN, clipFactor, null, null);
  }

  /**
   * On a GPU, in the current scope. From a step that is not finite on, all are skipped. Under a
   * loss scale, a gradient that overflows skips only its own step, unless the scale can fall no
   * further.
   *
   * @param weights the loss's terms, whose {@code sums} are on the GPU
   */
  public static Verdict queued(
      LossTotals weights, Tensor sums, List<Tensor> gradients, double clipNorm, QueuedSteps queue) {
    LossScale scale = queue.scale;
    Tensor failed = queue.failed;
    List<Tensor> norms = gradients.stream().map(Tensor::norm).toList();
    Tensor scaled =
        norms.size() == 1
            ? norms.get(0)
            : norms.isEmpty() ? failed.zerosLike() : Tensor.stack(norms, 0).norm();
    Tensor norm = scale == null ? scaled : scaled.div(scale.value());
    Tensor skipped = failed;
    if (scale == null) {
      flagUnlessFinite(List.of(sums, norm), failed, queue);
    } else {
      Tensor overflow = failed.zerosLike();
      flagUnlessFinite(List.of(norm), overflow, queue);
      flagUnlessFinite(List.of(sums), failed, queue);
      skipped = overflow.maximum(failed.copyFrom(failed.maximum(overflow.mul(scale.isLeast()))));
    }
    Tensor clipped =
        clipNorm == Double.POSITIVE_INFINITY
            ? null
            : norm.add(EPSILON).reciprocal().mul(clipNorm).clamp(0, 1);
    Tensor factor =
        scale == null
            ? clipped
            : clipped == null ? scale.value().reciprocal() : clipped.div(scale.value());
    QueuedSteps.Entry entry = queue.add(weights, sums, norm);
    return new Verdict(
        LossTotals.later(entry::loss),
        entry::norm,
        1,
        factor,
        new Skipping(skipped, Optional.ofNullable(scale).map(LossScale::skipped)));
  }

  /** The square of the norm of these tensors together, which are on the host. */
  public static double squares(Collection<Tensor> gradients) {
    double squares = 0;
    for (Tensor each : gradients) {
      Tensor flat = each.dim() == 1 ? each : each.reshape(each.numel());
      squares += flat.dot(flat).item();
    }
    return squares;
  }

  /** Of a loss, a norm or its square. */
  public static boolean isFinite(double figure) {
    return Double.isFinite(figure);
  }

  /** Reading that of a GPU waits for it. */
  public LossTotals loss() {
    return loss;
  }

  /** Before clipping. Reading that of a GPU waits for it. */
  public DoubleSupplier norm() {
    return norm;
  }

  /** What the host multiplies the gradient by. */
  public double clipFactor() {
    return factor;
  }

  /** See {@link Skipping#guard}. */
  public Runnable guard(List<Tensor> written) {
    return skipping == null ? () -> {} : skipping.guard(written);
  }

  /** On a GPU it waits for the answer. */
  public boolean skips() {
    return skipping != null && skipping.now().item() > 0;
  }

  /** Scales a part of the gradient in place, and returns it. */
  Tensor clip(Tensor gradient) {
    if (factorOnGpu != null) {
      Tensor.call("mul_.Tensor", gradient, factorOnGpu);
    }
    return factor == 1 ? gradient : gradient.mulInPlace(factor);
  }

  @Nullable Skipping skipping() {
    return skipping;
  }

  private static void flagUnlessFinite(List<Tensor> figures, Tensor flag, QueuedSteps queue) {
    // The operator also multiplies, here by 1.
    Tensor.call("_amp_foreach_non_finite_check_and_unscale_", figures, flag, queue.one);
  }
}
