package dev.lockstep.model.internal.recommend;

import dev.lockstep.data.Batch;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.EmbeddingBag;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Turns the columns that describe a user or an item into a vector. Its tables are dense. */
final class FeatureTower extends Module {
  private static final int EMBEDDING = 32;
  private static final double DEVIATION = 0.1;

  private final Features features;
  private final List<Function<Tensors, Tensor>> parts = new ArrayList<>();
  private final Linear hidden;
  private final Linear out;

  FeatureTower(Features features, int width) {
    this.features = features;
    int category = 0;
    for (Column column : features.columns()) {
      String input = column.input();
      if (column instanceof CategoryColumn ids) {
        Embedding table =
            child("table" + parts.size(), new Embedding(table(ids.vocabulary().size())));
        int place = category++;
        parts.add(rows -> table.forward(rows.get(input).select(1, place)));
      } else if (column.role().holdsIds) {
        int size =
            column instanceof NGramColumn text
                ? text.ids()
                : ((Categorical) column).vocabulary().size();
        EmbeddingBag bag =
            child("table" + parts.size(), new EmbeddingBag(table(size), EmbeddingBag.Mode.MEAN));
        parts.add(rows -> bag.forward(rows.get(input)));
      }
    }
    long inputs =
        (long) parts.size() * EMBEDDING + features.dense().stream().mapToLong(Column::width).sum();
    features.dense().stream()
        .map(Column::input)
        .distinct()
        .forEach(input -> parts.add(rows -> rows.get(input).flatten(1)));
    hidden = child("hidden", new Linear(inputs, 2L * width));
    out = child("out", new Linear(2L * width, width));
  }

  /** {@code stored} are as {@link EncodedRows} has them, and may be overwritten. */
  Tensor embed(Tensors stored) {
    Tensors inputs = features.finish(new Batch(stored, Tensors.none())).inputs();
    return out.forward(
        hidden
            .forward(Tensor.cat(parts.stream().map(part -> part.apply(inputs)).toList(), 1))
            .relu());
  }

  private static Parameter table(int rows) {
    return Parameter.normal(DEVIATION, rows, EMBEDDING);
  }
}
