package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.TensorColumn;
import dev.lockstep.model.internal.networks.ModelSpec;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The fitted columns and labels, and how rows are stored in blocks, in a form that travels.
 *
 * @param json as in a {@code model.json}
 * @param tensors by column
 * @param hidden the categories that {@link CategoryMasking} is for
 */
record Encoding(
    String json,
    @Nullable String group,
    Map<String, Packing> tensors,
    List<String> hidden,
    int blockBytes)
    implements Serializable {
  record Packing(int nonZeros, boolean bytes) implements Serializable {}

  static Encoding of(
      FittedJob fitted, List<String> hidden, FrameSurvey census, RowPlan plan, int blockBytes) {
    Map<String, Packing> tensors = new HashMap<>();
    for (TensorColumn tensor : fitted.spec().features().of(TensorColumn.class)) {
      int place = plan.features().indexOf(tensor.name());
      tensors.put(tensor.name(), new Packing(census.nonZeros[place], !census.notBytes.get(place)));
    }
    return new Encoding(
        fitted
            .notation()
            .addTo(ModelSpec.toJson(fitted.spec().features(), fitted.target().labels()))
            .toString(),
        fitted.target().group(),
        tensors,
        hidden,
        blockBytes);
  }

  /** As the model sees them. */
  Features features() {
    return ModelSpec.featuresOf(root());
  }

  Features stored() {
    return features()
        .withTensors(
            tensor -> {
              Packing packing = requireNonNull(tensors.get(tensor.name()));
              return tensor.storedFor(packing.nonZeros(), packing.bytes());
            });
  }

  Notation notation() {
    return Notation.of(root());
  }

  Target target() {
    return new Target(ModelSpec.labelsOf(root()), group);
  }

  /** Changes with the vocabularies, classes and shapes, but not with the rounding of a mean. */
  String fingerprint() {
    JsonNode tree = ((ObjectNode) Json.parse(json)).retain("columns", "label");
    tree.findParents("deviation")
        .forEach(scaled -> ((ObjectNode) scaled).remove(List.of("mean", "deviation", "zone")));
    return UUID.nameUUIDFromBytes(tree.toString().getBytes(StandardCharsets.UTF_8)).toString();
  }

  private Setting root() {
    return Setting.root(Json.parse(json), path -> "the fitted columns");
  }
}
