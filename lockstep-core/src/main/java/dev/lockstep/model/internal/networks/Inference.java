package dev.lockstep.model.internal.networks;

import dev.lockstep.data.Batch;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Takes cleaned chunks through a model, a batch at a time. Any number of threads may use it. */
public final class Inference {
  private static final int BATCH_ROWS = 1024;
  private static final int BATCH_BYTES = 8 << 20;
  private static final int ACTIVATION_BYTES = 256 << 20;

  /** About the floats that attention holds for one item of a sequence, in a large ensemble. */
  private static final double ITEM_ACTIVATIONS = 1024;

  private final Features features;
  private final @Nullable Target target;
  private final BatchLayout layout;
  private final int batchRows;

  /** With no {@code target} the rows have no labels. */
  public Inference(ModelSpec spec, @Nullable Target target) {
    features = spec.features();
    this.target = target;
    layout = BatchLayout.toScore(features, target);
    int answers = BATCH_BYTES / Double.BYTES / Math.max(1, spec.outputs());
    double activations =
        features.of(ImageColumn.class).stream()
            .mapToDouble(column -> column.backbone().shape().activations(column.size()))
            .sum();
    activations += ITEM_ACTIVATIONS * TargetAttention.places(features);
    int held =
        (int) Math.min(BATCH_ROWS, ACTIVATION_BYTES / Math.max(1, Float.BYTES * activations));
    batchRows = Math.max(1, Math.min(Math.min(held, answers), layout.rowsIn(BATCH_BYTES)));
  }

  public @Nullable Target target() {
    return target;
  }

  /** The columns that a chunk must start with. */
  public List<String> columns() {
    return layout.columns();
  }

  /**
   * The most rows that a batch should have, so that its inputs, activations and answers stay small.
   */
  public int batchRows() {
    return batchRows;
  }

  public EncodedRows encode(List<Chunk> batch) {
    return EncodedRows.of(layout, batch);
  }

  /** The rows of all, end to end. Their issues stay with the parts. */
  public EncodedRows join(List<EncodedRows> parts) {
    if (parts.size() == 1) {
      return parts.get(0);
    }
    EncodedRows all = new EncodedRows(layout, parts.stream().mapToInt(EncodedRows::rows).sum());
    parts.forEach(part -> all.add(part, 0, part.rows()));
    return all;
  }

  /** Returns what {@code receiver} makes of the outputs and the labels, which are in a scope. */
  public <T> T run(
      EncodedRows rows, UnaryOperator<Tensors> model, BiFunction<Tensors, Tensors, T> receiver) {
    try (Scope scope = Scope.open()) {
      Batch batch = features.finish(rows.toBatch());
      return receiver.apply(model.apply(batch.inputs()).map(DeviceTensors::toHost), batch.labels());
    }
  }
}
