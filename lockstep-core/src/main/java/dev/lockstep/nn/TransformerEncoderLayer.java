package dev.lockstep.nn;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Self-attention and a feed-forward network: PyTorch's layer with {@code batch_first=True}. */
public final class TransformerEncoderLayer extends Module {
  private final MultiheadAttention attention;
  private final Linear linear1;
  private final Linear linear2;
  private final LayerNorm norm1;
  private final LayerNorm norm2;
  private final Dropout dropout;
  private final Module activation;
  private final boolean normFirst;

  private TransformerEncoderLayer(Builder settings) {
    attention =
        child(
            "self_attn", new MultiheadAttention(settings.width, settings.heads, settings.dropout));
    linear1 = child("linear1", new Linear(settings.width, settings.feedForward));
    linear2 = child("linear2", new Linear(settings.feedForward, settings.width));
    norm1 = child("norm1", new LayerNorm(settings.width));
    norm2 = child("norm2", new LayerNorm(settings.width));
    dropout = child("dropout", new Dropout(settings.dropout));
    activation = settings.activation;
    normFirst = settings.normFirst;
  }

  public static Builder builder(long width, int heads) {
    return new Builder(width, heads);
  }

  @Override
  public Tensor forward(Tensor input) {
    return forward(input, null, null);
  }

  /** Takes the masks of {@link MultiheadAttention}. */
  public Tensor forward(
      Tensor input, @Nullable Tensor paddingMask, @Nullable Tensor attentionMask) {
    Tensor attended =
        residual(input, norm1, x -> attention.forward(x, x, x, paddingMask, attentionMask));
    return residual(
        attended,
        norm2,
        x -> linear2.forward(dropout.forward(activation.forward(linear1.forward(x)))));
  }

  private Tensor residual(Tensor input, LayerNorm norm, UnaryOperator<Tensor> block) {
    Tensor sum = input.add(dropout.forward(block.apply(normFirst ? norm.forward(input) : input)));
    return normFirst ? sum : norm.forward(sum);
  }

  @Override
  protected Value describe(Value input) {
    Value attended = residual(input, norm1, x -> applied(attention, x));
    return residual(
        attended,
        norm2,
        x -> applied(linear2, applied(dropout, applied(activation, applied(linear1, x)))));
  }

  private Value residual(Value input, LayerNorm norm, UnaryOperator<Value> block) {
    Value sum = applied(dropout, block.apply(normFirst ? applied(norm, input) : input)).add(input);
    return normFirst ? sum : applied(norm, sum);
  }

  /** Starts from PyTorch's defaults: 2048 wide, dropout 0.1, ReLU, normalising last. */
  public static final class Builder {
    private final long width;
    private final int heads;
    private long feedForward = 2048;
    private double dropout = 0.1;
    private Module activation = new ReLU();
    private boolean normFirst;

    private Builder(long width, int heads) {
      this.width = width;
      this.heads = heads;
    }

    public Builder feedForward(long feedForward) {
      this.feedForward = feedForward;
      return this;
    }

    public Builder dropout(double dropout) {
      this.dropout = dropout;
      return this;
    }

    /** With a function of your own, the layer runs eagerly. */
    public Builder activation(UnaryOperator<Tensor> function) {
      return activation(
          new Module() {
            @Override
            public Tensor forward(Tensor input) {
              return function.apply(input);
            }
          });
    }

    /** A layer without parameters or modes, such as {@link GELU}. */
    public Builder activation(Module activation) {
      Require.that(
          activation.parameters().isEmpty(), "an encoder's activation cannot have parameters");
      this.activation = activation;
      return this;
    }

    public Builder normFirst(boolean normFirst) {
      this.normFirst = normFirst;
      return this;
    }

    public TransformerEncoderLayer build() {
      return new TransformerEncoderLayer(this);
    }
  }
}
