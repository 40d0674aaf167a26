package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The fitted columns and labels, and how rows are stored in blocks, in a form that travels.
 *
 * @param json of the {@link Encoders}
 * @param tensors by column
 */
record Encoding(
    String json,
    @Nullable String group,
    @Nullable String weight,
    boolean partialLabels,
    Map<String, Packing> tensors,
    int blockBytes)
    implements Serializable {
  record Packing(int nonZeros, boolean bytes) implements Serializable {}

  /** Parses them anew. */
  Encoders encoders() {
    return Encoders.parse(json);
  }

  /** The features as blocks hold them. */
  Features stored(Encoders encoders) {
    return encoders.features().withTensors(this::stored);
  }

  private TensorColumn stored(TensorColumn tensor) {
    Packing packing = requireNonNull(tensors.get(tensor.name()));
    return tensor.storedFor(packing.nonZeros(), packing.bytes());
  }

  BatchLayout layout(Encoders encoders) {
    return new BatchLayout(stored(encoders), target(encoders));
  }

  /** The same bytes, for a separate frame to validate on. */
  BatchLayout layoutToScore(Encoders encoders) {
    return BatchLayout.toScore(stored(encoders), target(encoders));
  }

  private Target target(Encoders encoders) {
    return new Target(encoders.labels(), group, weight, partialLabels);
  }

  /** Changes with the vocabularies, classes and shapes, but not with the rounding of a mean. */
  String fingerprint() {
    JsonNode tree = ((ObjectNode) Json.parse(json)).retain("columns", "label");
    tree.findParents("deviation")
        .forEach(scaled -> ((ObjectNode) scaled).remove(List.of("mean", "deviation", "zone")));
    tree.findParents("shares").forEach(label -> ((ObjectNode) label).remove("shares"));
    return UUID.nameUUIDFromBytes(tree.toString().getBytes(StandardCharsets.UTF_8)).toString();
  }
}
