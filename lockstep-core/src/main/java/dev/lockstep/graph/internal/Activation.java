package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A function of each element, under libtorch's name for it. */
public enum Activation {
  RELU,
  LEAKY_RELU,
  ELU,
  GELU,
  SIGMOID,
  TANH,
  SILU,
  SOFTPLUS;

  /** Above this, softplus is taken to be its argument, as in PyTorch. */
  private static final int LINEAR_ABOVE = 20;

  public Value of(Value input) {
    return of(input, 0);
  }

  /** {@code alpha} is the slope of a leaky ReLU, or the depth of an ELU. */
  public Value of(Value input, double alpha) {
    Undescribed.unlessFitting(input.type() == DType.FLOAT32, input);
    return input.apply(new Applied(this, alpha), input.geometry().packed(DType.FLOAT32));
  }

  /**
   * Multiplies by a mask whose elements are 0 or {@code kept}. After a ReLU, the mask goes before
   * it instead: both then fuse into a product, and the result alone says where a gradient passes.
   */
  public static Value dropped(Value input, Value mask, double kept) {
    if (!(input.node().op() instanceof Applied last && last.function() == RELU)) {
      return input.mul(mask);
    }
    Value before = input.node().input(0);
    Value result = before.mul(mask).relu();
    return result.withGradient(
        before, gradient -> last.derivative(gradient.mul(kept), before, result));
  }

  record Applied(Activation function, double alpha) implements Op {
    @Override
    public void bind(Node node, Binding on) {
      Value x = node.input(0);
      Value y = node.output();
      switch (function) {
        case RELU -> on.call("clamp_min.out", x, 0, y);
        case LEAKY_RELU -> on.call("leaky_relu.out", x, alpha, y);
        case ELU -> on.call("elu.out", x, alpha, 1, 1, y);
        case GELU -> on.call("gelu.out", x, "none", y);
        case SIGMOID -> on.call("sigmoid.out", x, y);
        case TANH -> on.call("tanh.out", x, y);
        case SILU -> on.call("silu.out", x, y);
        case SOFTPLUS -> on.call("softplus.out", x, 1, LINEAR_ABOVE, y);
      }
    }

    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      OnnxValue x = to.of(node.input(0));
      return List.of(
          switch (function) {
            case RELU -> x.apply("Relu");
            case LEAKY_RELU -> x.apply("LeakyRelu", Map.of("alpha", alpha));
            case ELU -> x.apply("Elu", Map.of("alpha", alpha));
            case GELU -> x.apply("Gelu");
            case SIGMOID -> x.apply("Sigmoid");
            case TANH -> x.apply("Tanh");
            case SILU -> x.apply("Mul", x.apply("Sigmoid"));
            case SOFTPLUS -> x.apply("Softplus");
          });
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(derivative(gradient, node.input(0), node.output()));
    }

    @Override
    public PostOp.@Nullable Kind asPostOp() {
      return switch (function) {
        case RELU -> PostOp.Kind.RELU;
        case SILU -> PostOp.Kind.SILU;
        case GELU -> PostOp.Kind.GELU;
        default -> null;
      };
    }

    private Value derivative(Value gradient, Value x, Value y) {
      Geometry like = y.geometry();
      return switch (function) {
        case RELU -> Aten.call("threshold_backward.grad_input", like, gradient, y, 0);
        case LEAKY_RELU ->
            Aten.call("leaky_relu_backward.grad_input", like, gradient, x, alpha, false);
        case ELU -> Aten.call("elu_backward.grad_input", like, gradient, alpha, 1, 1, false, x);
        case GELU ->
            Aten.call(
                "gelu_backward.grad_input", like, gradient.laidOut(like), x.laidOut(like), "none");
        case SIGMOID -> Aten.call("sigmoid_backward.grad_input", like, gradient, y);
        case TANH -> Aten.call("tanh_backward.grad_input", like, gradient, y);
        case SILU -> Aten.call("silu_backward.grad_input", like, gradient, x);
        case SOFTPLUS ->
            Aten.call("softplus_backward.grad_input", like, gradient, x, 1, LINEAR_ABOVE);
      };
    }
  }
}
