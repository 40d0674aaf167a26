package dev.lockstep.nn;

import dev.lockstep.graph.internal.BagLookup;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;

/**
 * Looks up a bag of ids for each row, and pools their rows of a table. An empty bag gives zeros.
 */
public final class EmbeddingBag extends Module {
  /** How a bag's rows are pooled. */
  public enum Mode {
    SUM(0),
    MEAN(1),
    /** Needs a dense table. */
    MAX(2);

    private final int code;

    Mode(int code) {
      this.code = code;
    }
  }

  private final Parameter weight;
  private final Mode mode;

  /** A table with dense gradients, as PyTorch's default has. */
  public EmbeddingBag(long rows, long width, Mode mode) {
    this(Parameter.normal(1, rows, width), mode);
  }

  /** Takes a given table; its gradients are sparse if it {@linkplain Parameter#sparse is}. */
  public EmbeddingBag(Parameter weight, Mode mode) {
    Require.that(mode != Mode.MAX || !weight.isSparse(), "a bag's maximum has no sparse gradient");
    this.weight = parameter("weight", weight);
    this.mode = mode;
  }

  /** A table with sparse gradients. */
  public static EmbeddingBag sparse(long rows, long width, Mode mode) {
    return new EmbeddingBag(Parameter.normal(1, rows, width).sparse(), mode);
  }

  public Parameter weight() {
    return weight;
  }

  /** Bags as the rows of {@code ids}, which -1 pads to one length. */
  @Override
  public Tensor forward(Tensor ids) {
    Require.that(
        ids.dim() == 2, "bags without offsets need ids of shape [rows, length], not " + ids);
    Tensor present = ids.ne(-1);
    Tensor lengths = present.sum(1);
    return forward(ids.maskedSelect(present), lengths.cumsum(0).sub(lengths));
  }

  @Override
  protected Value describe(Value ids) {
    return new BagLookup(weight, BagLookup.Reduction.valueOf(mode.name()), null).of(ids);
  }

  /** Bags laid end to end in {@code ids}; {@code offsets} says where each starts. */
  public Tensor forward(Tensor ids, Tensor offsets) {
    return Kernels.lookUp(
        "embedding_bag", weight, ids, offsets, false, mode.code, weight.isSparse());
  }

  /**
   * The same in the mode {@code SUM}, with a factor for each id: PyTorch's {@code
   * per_sample_weights}.
   */
  public Tensor forward(Tensor ids, Tensor offsets, Tensor factors) {
    return Kernels.lookUp(
        "embedding_bag", weight, ids, offsets, false, mode.code, weight.isSparse(), factors);
  }
}
