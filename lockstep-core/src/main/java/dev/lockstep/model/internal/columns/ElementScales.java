package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Standardises each element of a tensor by itself, and keeps it within its {@link Range}.
 * Immutable; the arrays are not copied.
 */
public final class ElementScales {
  private final float[] means;
  private final float[] deviations;
  private final float[] least;
  private final float[] greatest;

  /** {@code least} and {@code greatest} are empty for a tensor that was fitted with no ranges. */
  public ElementScales(float[] means, float[] deviations, float[] least, float[] greatest) {
    Require.that(
        means.length == deviations.length
            && IntStream.range(0, means.length)
                .allMatch(i -> Float.isFinite(means[i]) && deviations[i] > 0),
        "each element needs a mean, and a deviation above 0");
    Require.that(
        least.length == greatest.length && (least.length == 0 || least.length == means.length),
        "each element needs a least and a greatest value");
    this.means = means;
    this.deviations = deviations;
    this.least = least;
    this.greatest = greatest;
  }

  static ElementScales fromJson(Setting json) {
    boolean bounded = json.has("least");
    return new ElementScales(
        json.get("mean").floats(),
        json.get("deviation").floats(),
        bounded ? json.get("least").floats() : new float[0],
        bounded ? json.get("greatest").floats() : new float[0]);
  }

  int size() {
    return means.length;
  }

  List<Float> means() {
    return IntStream.range(0, size()).mapToObj(i -> means[i]).toList();
  }

  ElementScales boundedLike(ElementScales later) {
    return least.length > 0
        ? this
        : new ElementScales(means, deviations, later.least, later.greatest);
  }

  boolean isOutside(int element, float value) {
    return element < least.length && (value < least[element] || value > greatest[element]);
  }

  /** For {@code [rows, elements]}, which it overwrites. */
  Tensor apply(Tensor rows) {
    if (least.length > 0) {
      Tensor.call("clamp_.Tensor", rows, Tensor.of(least, size()), Tensor.of(greatest, size()));
    }
    return rows.addInPlace(Tensor.of(means, size()), -1).div(Tensor.of(deviations, size()));
  }

  /** The same, as nodes. */
  Value apply(Value rows) {
    Graph graph = rows.graph();
    Value within =
        least.length == 0
            ? rows
            : Aten.like(
                "clamp.Tensor_out",
                rows,
                graph.constant(least, size()),
                graph.constant(greatest, size()));
    return Aten.like(
        "div.out", within.sub(graph.constant(means, size())), graph.constant(deviations, size()));
  }

  void addTo(ObjectNode json) {
    put(json, "mean", means);
    put(json, "deviation", deviations);
    if (least.length > 0) {
      put(json, "least", least);
      put(json, "greatest", greatest);
    }
  }

  private static void put(ObjectNode json, String key, float[] values) {
    ArrayNode list = json.putArray(key);
    for (float value : values) {
      list.add(value);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ElementScales that
        && Arrays.equals(means, that.means)
        && Arrays.equals(deviations, that.deviations)
        && Arrays.equals(least, that.least)
        && Arrays.equals(greatest, that.greatest);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(means) + Arrays.hashCode(deviations);
  }
}
