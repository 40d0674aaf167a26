package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Standardises each element of a tensor by itself. Immutable; the arrays are not copied. */
public final class ElementScales {
  private final float[] means;
  private final float[] deviations;

  public ElementScales(float[] means, float[] deviations) {
    Require.that(
        means.length == deviations.length
            && IntStream.range(0, means.length)
                .allMatch(i -> Float.isFinite(means[i]) && deviations[i] > 0),
        "each element needs a mean, and a deviation above 0");
    this.means = means;
    this.deviations = deviations;
  }

  static ElementScales fromJson(Setting json) {
    return new ElementScales(json.get("mean").floats(), json.get("deviation").floats());
  }

  int size() {
    return means.length;
  }

  List<Float> means() {
    return IntStream.range(0, size()).mapToObj(i -> means[i]).toList();
  }

  /** For {@code [rows, elements]}, which it overwrites. */
  Tensor apply(Tensor rows) {
    return rows.addInPlace(Tensor.of(means, size()), -1).div(Tensor.of(deviations, size()));
  }

  void addTo(ObjectNode json) {
    ArrayNode mean = json.putArray("mean");
    ArrayNode deviation = json.putArray("deviation");
    for (int i = 0; i < size(); i++) {
      mean.add(means[i]);
      deviation.add(deviations[i]);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ElementScales that
        && Arrays.equals(means, that.means)
        && Arrays.equals(deviations, that.deviations);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(means) + Arrays.hashCode(deviations);
  }
}
