package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.Reference;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import java.nio.file.Path;
import java.util.List;

/** The model and the rows of {@code checks/ensemble_twin.py}. */
public final class ReferenceEnsemble {
  private final JsonNode description = Reference.numbers("ensemble");
  public final ModelSpec spec;

  public ReferenceEnsemble(double dropout) {
    ((ObjectNode) description.get("architecture")).put("dropout", dropout);
    Setting root = Setting.root(description, path -> path);
    spec =
        Architectures.read(root.get("architecture"), path -> Path.of(""))
            .fit(ModelSpec.featuresOf(root), ModelSpec.labelsOf(root));
  }

  public Batch rows() {
    return rows(description, spec, new Target(spec.labels(), null, null));
  }

  /** Those of any twin's description. */
  static Batch rows(JsonNode description, ModelSpec spec, Target target) {
    BatchLayout layout = new BatchLayout(spec.features(), target);
    List<String> names = layout.columns();
    ChunkBuilder chunk = new ChunkBuilder(names.size(), description.get("rows").size());
    for (JsonNode row : description.get("rows")) {
      chunk.add(
          (values, column) ->
              values.add(Json.MAPPER.convertValue(row.get(names.get(column)), Object.class)));
    }
    return spec.features()
        .finish(EncodedRows.of(layout, List.of(chunk.build(RowLocations.named("")))).toBatch());
  }

  public LossFunction loss(Label label) {
    return spec.architecture().loss(label, usualLoss(label));
  }

  public static LossFunction usualLoss(Label label) {
    return switch (label.task()) {
      case BINARY -> Losses.binaryCrossEntropy();
      case REGRESSION -> Losses.mse();
      default -> Losses.crossEntropy();
    };
  }
}
