package dev.lockstep.tensor.internal.onednn;

import static dev.lockstep.tensor.internal.onednn.PrimitiveBuilder.RESULT;
import static dev.lockstep.tensor.internal.onednn.PrimitiveBuilder.SOURCE;
import static dev.lockstep.tensor.internal.onednn.PrimitiveBuilder.padded;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes kernels that share one {@link Scratchpad}. The caller closes them. */
public record Primitives(Scratchpad scratch) {
  private static final int WEIGHT = 0x21;
  private static final int BIAS = 0x29;
  private static final int MEAN = 0x31;
  private static final int VARIANCE = 0x32;
  private static final int SCALE = 0x33;
  private static final int SHIFT = 0x34;
  private static final int SOURCE_GRADIENT = 0x81;
  private static final int RESULT_GRADIENT = 0x91;
  private static final int WEIGHT_GRADIENT = 0xa1;
  private static final int BIAS_GRADIENT = 0xa9;
  private static final int SCALE_GRADIENT = 0xff;
  private static final int SHIFT_GRADIENT = 0x100;
  private static final int FORWARD = 0x40;
  private static final int BACKWARD = 0x80;
  private static final int DIRECT = 1;
  private static final int SCALED_AND_SHIFTED = 0x6;

  /** A convolution's steps over two dimensions. */
  public record Sliding(List<Long> stride, List<Long> padding, List<Long> dilation) {
    private long[] steps() {
      return sizes(stride, 0);
    }

    private long[] margins() {
      return sizes(padding, 0);
    }

    private long[] gaps() {
      return sizes(dilation, -1);
    }

    private static long[] sizes(List<Long> sizes, long plus) {
      return padded(sizes.stream().mapToLong(size -> size + plus).toArray());
    }
  }

  /** A layer norm over the rows of {@code input}, with the statistics that its backward needs. */
  public record Normalised(
      Operand input, Operand weight, Operand mean, Operand variance, double eps) {}

  /** Copies between any layouts and types, times the one float32 that any {@code factor} holds. */
  public Primitive copy(Operand from, @Nullable Operand factor, Operand to) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          it.scaleSource(factor);
          return it.reorder(it.operand(SOURCE, from), it.operand(RESULT, to));
        });
  }

  /**
   * {@code factor * left * right + bias}, of matrices or batches of them.
   *
   * @param factor holds one float32, which may change between runs
   */
  public Primitive matmul(
      Operand left,
      Operand right,
      @Nullable Operand factor,
      @Nullable Operand bias,
      List<PostOp> then,
      Operand result) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          it.scaleSource(factor);
          it.append(then, result.geometry().dim());
          return it.describe(
              (made, engine, attributes) ->
                  Dnnl.matmulPrimitiveDescCreate(
                      made,
                      engine,
                      it.operand(SOURCE, left),
                      it.operand(WEIGHT, right),
                      it.operand(BIAS, bias),
                      it.operand(RESULT, result),
                      attributes));
        });
  }

  public Primitive layerNorm(Normalised of, Operand bias, Operand output) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          it.operand(SHIFT, bias);
          return layerNorm(it, of, it.operand(RESULT, output));
        });
  }

  public Primitive layerNormBackward(
      Normalised of, Operand gradient, Operand ofInput, Operand ofWeight, Operand ofBias) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          long rows = it.operand(RESULT_GRADIENT, gradient);
          long forward = layerNorm(it, of, rows);
          it.operand(SOURCE_GRADIENT, ofInput);
          it.operand(SCALE_GRADIENT, ofWeight);
          it.operand(SHIFT_GRADIENT, ofBias);
          return it.describe(
              (made, engine, attributes) ->
                  Dnnl.layerNormalizationBackwardPrimitiveDescCreate(
                      made,
                      engine,
                      BACKWARD,
                      rows,
                      rows,
                      rows,
                      it.layout(of.mean().geometry()),
                      (float) of.eps(),
                      SCALED_AND_SHIFTED,
                      forward,
                      attributes));
        });
  }

  /**
   * The weight is {@code [outputs, inputs, height, width]}, after the groups if there are several.
   */
  public Primitive convolution(
      Operand input,
      Operand weight,
      @Nullable Operand bias,
      Sliding by,
      List<PostOp> then,
      Operand output) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          it.append(then, output.geometry().dim());
          long source = it.images(SOURCE, input);
          long kernel = it.packedOperand(WEIGHT, weight, false);
          long biases = it.operand(BIAS, bias);
          long result = it.images(RESULT, output);
          return it.describe(
              (made, engine, attributes) ->
                  Dnnl.convolutionForwardPrimitiveDescCreate(
                      made,
                      engine,
                      FORWARD,
                      DIRECT,
                      source,
                      kernel,
                      biases,
                      result,
                      by.steps(),
                      by.gaps(),
                      by.margins(),
                      by.margins(),
                      attributes));
        });
  }

  public Primitive convolutionInputGradient(
      Operand gradient, Operand weight, Sliding by, Operand ofInput) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          long input = it.images(SOURCE_GRADIENT, ofInput);
          long kernel = it.packedOperand(WEIGHT, weight, false);
          long output = it.images(RESULT_GRADIENT, gradient);
          return it.describe(
              (made, engine, attributes) ->
                  Dnnl.convolutionBackwardDataPrimitiveDescCreate(
                      made,
                      engine,
                      DIRECT,
                      input,
                      kernel,
                      output,
                      by.steps(),
                      by.gaps(),
                      by.margins(),
                      by.margins(),
                      0,
                      attributes));
        });
  }

  public Primitive convolutionWeightGradient(
      Operand gradient, Operand input, Sliding by, Operand ofWeight, Operand ofBias) {
    return PrimitiveBuilder.build(
        scratch,
        it -> {
          long source = it.images(SOURCE, input);
          long kernel = it.packedOperand(WEIGHT_GRADIENT, ofWeight, true);
          long bias = it.operand(BIAS_GRADIENT, ofBias);
          long output = it.images(RESULT_GRADIENT, gradient);
          return it.describe(
              (made, engine, attributes) ->
                  Dnnl.convolutionBackwardWeightsPrimitiveDescCreate(
                      made,
                      engine,
                      DIRECT,
                      source,
                      kernel,
                      bias,
                      output,
                      by.steps(),
                      by.gaps(),
                      by.margins(),
                      by.margins(),
                      0,
                      attributes));
        });
  }

  private static long layerNorm(PrimitiveBuilder it, Normalised of, long output) {
    long input = it.operand(SOURCE, of.input());
    long statistics = it.operand(MEAN, of.mean());
    it.operand(VARIANCE, of.variance());
    it.operand(SCALE, of.weight());
    return it.describe(
        (made, engine, attributes) ->
            Dnnl.layerNormalizationForwardPrimitiveDescCreate(
                made,
                engine,
                FORWARD,
                input,
                output,
                statistics,
                (float) of.eps(),
                SCALED_AND_SHIFTED,
                attributes));
  }
}
