package dev.lockstep.nn;

import dev.lockstep.graph.internal.Attend;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.Attention;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Attention over {@code [rows, length, width]}: PyTorch's layer with {@code batch_first=True}. */
public final class MultiheadAttention extends Module {
  private final long width;
  private final int heads;
  private final Parameter inWeight;
  private final Parameter inBias;
  private final Linear out;
  private final Dropout dropout;

  public MultiheadAttention(long width, int heads) {
    this(width, heads, 0);
  }

  public MultiheadAttention(long width, int heads, double dropout) {
    Require.that(
        heads > 0 && width % heads == 0, heads + " heads do not divide a width of " + width);
    this.width = width;
    this.heads = heads;
    double xavier = Math.sqrt(6.0 / (4 * width));
    inWeight = parameter("in_proj_weight", Parameter.uniform(xavier, 3 * width, width));
    inBias = parameter("in_proj_bias", Parameter.constant(0, 3 * width));
    Parameter outWeight = Parameter.uniform(1 / Math.sqrt((double) width), width, width);
    out = child("out_proj", new Linear(outWeight, Parameter.constant(0, width)));
    this.dropout = child("dropout", new Dropout(dropout));
  }

  /** Self-attention with no mask. */
  @Override
  public Tensor forward(Tensor input) {
    return forward(input, input, input, null, null);
  }

  /**
   * In either mask, true hides a key, and a float is added to its score.
   *
   * @param paddingMask {@code [rows, keys]}
   * @param attentionMask {@code [queries, keys]}, or {@code [rows * heads, queries, keys]}
   */
  public Tensor forward(
      Tensor query,
      Tensor key,
      Tensor value,
      @Nullable Tensor paddingMask,
      @Nullable Tensor attentionMask) {
    Require.that(query.dim() == 3, "attention takes [rows, length, width], not " + query);
    List<Tensor> projected = project(query, key, value).stream().map(this::splitHeads).toList();
    Tensor mask = mergeMasks(paddingMask, attentionMask);
    Tensor attended =
        Attention.of(
            projected.get(0),
            projected.get(1),
            projected.get(2),
            mask,
            dropout.isActive() ? dropout::forward : null);
    return out.forward(attended.transpose(1, 2).flatten(2));
  }

  private List<Tensor> project(Tensor query, Tensor key, Tensor value) {
    if (query.equals(key) && key.equals(value)) {
      return Kernels.call("linear", query, inWeight.tensor(), inBias.tensor()).chunk(3, -1);
    }
    List<Tensor> inputs = List.of(query, key, value);
    List<Tensor> weights = inWeight.tensor().chunk(3, 0);
    List<Tensor> biases = inBias.tensor().chunk(3, 0);
    return IntStream.range(0, 3)
        .mapToObj(i -> Kernels.call("linear", inputs.get(i), weights.get(i), biases.get(i)))
        .toList();
  }

  private Tensor splitHeads(Tensor projected) {
    return projected
        .reshape(projected.size(0), projected.size(1), heads, width / heads)
        .transpose(1, 2);
  }

  private @Nullable Tensor mergeMasks(@Nullable Tensor padding, @Nullable Tensor attention) {
    Tensor byRow = padding == null ? null : additive(padding).unsqueeze(1).unsqueeze(1);
    if (attention == null) {
      return byRow;
    }
    Tensor byPair = additive(attention);
    if (byPair.dim() == 3) {
      byPair = byPair.reshape(-1, heads, byPair.size(1), byPair.size(2));
    }
    return byRow == null ? byPair : byRow.add(byPair);
  }

  private static Tensor additive(Tensor mask) {
    return mask.dtype() == DType.BOOL
        ? Tensor.zeros(mask.shape()).maskedFill(mask, Double.NEGATIVE_INFINITY)
        : mask;
  }

  @Override
  protected Value describe(Value input) {
    Undescribed.unlessFitting(input.dim() == 3, input);
    Graph graph = input.graph();
    Value projected =
        input
            .matmul(graph.weight(inWeight).transpose(0, 1), graph.weight(inBias))
            .reshape(input.size(0), input.size(1), 3, heads, width / heads)
            .permute(2, 0, 3, 1, 4);
    List<Value> parts = (dropout.isActive() ? projected.contiguous() : projected).unbind(0);
    Value attended;
    if (dropout.isActive()) {
      Value scores =
          parts
              .get(0)
              .matmul(parts.get(1).transpose(2, 3))
              .mul(1 / Math.sqrt((double) width / heads));
      attended = applied(dropout, scores.softmax(-1)).matmul(parts.get(2));
    } else {
      attended = Attend.of(parts.get(0), parts.get(1), parts.get(2));
    }
    return applied(out, attended.transpose(1, 2).flatten(2));
  }
}
