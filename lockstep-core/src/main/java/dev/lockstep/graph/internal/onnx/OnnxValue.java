package dev.lockstep.graph.internal.onnx;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A tensor of an {@link OnnxGraph}. Its methods add nodes, whose operands broadcast. A number
 * becomes a constant of this value's type.
 */
public record OnnxValue(OnnxGraph graph, String name, OnnxType type) {
  /** An operator with one output of this type, whose first input this is. */
  public OnnxValue apply(String operator, OnnxValue... others) {
    return apply(operator, Map.of(), others);
  }

  public OnnxValue apply(String operator, Map<String, ?> attributes, OnnxValue... others) {
    return apply(operator, attributes, type, others);
  }

  public OnnxValue apply(
      String operator, Map<String, ?> attributes, OnnxType result, OnnxValue... others) {
    List<OnnxValue> inputs = Stream.concat(Stream.of(this), Stream.of(others)).toList();
    return graph.node(operator, attributes, inputs, result, 1).get(0);
  }

  /** Such as {@code Mul}, with a number on the right. */
  public OnnxValue apply(String operator, double number) {
    return apply(operator, like(number));
  }

  /** Such as {@code Less}. */
  public OnnxValue test(String operator, OnnxValue other) {
    return apply(operator, Map.of(), OnnxType.BOOL, other);
  }

  public OnnxValue test(String operator, double number) {
    return test(operator, like(number));
  }

  /** False for NaN too. */
  public OnnxValue isFinite() {
    return apply("Abs").test("Less", Double.POSITIVE_INFINITY);
  }

  /** This value where the condition holds, and elsewhere the other. */
  public OnnxValue where(OnnxValue condition, OnnxValue otherwise) {
    return condition.apply("Where", Map.of(), type, this, otherwise);
  }

  public OnnxValue where(OnnxValue condition, double otherwise) {
    return where(condition, like(otherwise));
  }

  public OnnxValue clip(double least, double greatest) {
    return apply("Clip", like(least), like(greatest));
  }

  /** Such as {@code ReduceSum}. The axis stays, with a size of 1, if it is {@code kept}. */
  public OnnxValue reduce(String operator, int axis, boolean kept) {
    return apply(operator, Map.of("keepdims", kept ? 1 : 0), graph.longs(axis));
  }

  public OnnxValue to(OnnxType other) {
    return other == type ? this : apply("Cast", Map.of("to", other.code), other);
  }

  /** One size may be -1. */
  public OnnxValue reshape(long... shape) {
    return apply("Reshape", graph.longs(shape));
  }

  public OnnxValue unsqueeze(int axis) {
    return apply("Unsqueeze", graph.longs(axis));
  }

  public OnnxValue permute(List<Integer> axes) {
    return apply("Transpose", Map.of("perm", axes));
  }

  /** The parts at these places along an axis, which the dimensions of the places replace. */
  public OnnxValue gather(int axis, OnnxValue places) {
    return apply("Gather", Map.of("axis", axis), places);
  }

  /** One place along an axis, without that axis. */
  public OnnxValue select(int axis, int place) {
    return gather(axis, graph.numbers(OnnxType.INT64, new double[] {place}));
  }

  public static OnnxValue cat(List<OnnxValue> parts, int axis) {
    OnnxValue first = parts.get(0);
    return parts.size() == 1
        ? first
        : first.graph.node("Concat", Map.of("axis", axis), parts, first.type, 1).get(0);
  }

  /** A scalar of this type. */
  public OnnxValue like(double number) {
    return like(new double[] {number}, new long[0]);
  }

  /** A constant of this type. */
  public OnnxValue like(double[] numbers, long... shape) {
    return graph.numbers(type, numbers, shape);
  }
}
