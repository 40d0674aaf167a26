package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.model.internal.encoders.NGramEmbedding;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.Autocast;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * What a row's texts say of its labels, for a network that has other columns too.
 *
 * <p>A network that saw n-grams would memorise its rows by them, before it had learnt the rest. So
 * linear models read the texts, each is trained without one fold of the rows, and the network is
 * trained on the outputs of the one that has never seen the row: stacking (Wolpert, 1992).
 */
final class TextFolds extends Module {
  /** So many of the top bits of a row's hash pick its fold. */
  private static final int BITS = 2;

  private static final int FOLDS = 1 << BITS;

  private static final int LEAST_WIDTH = 8;

  /**
   * Outputs of the linear models.
   *
   * @param trained {@code [folds, rows, outputs]}, for the loss. A row gives its own fold no
   *     gradient.
   * @param unseen {@code [rows, outputs]}, with no gradient: that of the row's own fold or, after
   *     training, the mean
   */
  record Outputs<T>(T trained, T unseen) {}

  private final List<NGramEmbedding> texts = new ArrayList<>();
  private final EnsembleNetwork.Layer head;

  TextFolds(Features features, int outputs) {
    long width = 0;
    for (NGramColumn column : features.of(NGramColumn.class)) {
      int own = Math.min(Math.max(1, column.embedding() / 2), Math.max(LEAST_WIDTH, outputs));
      texts.add(child(Integer.toString(texts.size()), new NGramEmbedding(column, FOLDS * own)));
      width += own;
    }
    head = child("head", new EnsembleNetwork.Layer(FOLDS, width, outputs));
  }

  Outputs<Tensor> outputs(Tensors given) {
    List<Tensor> parts =
        texts.stream()
            .map(text -> text.embed(given))
            .map(rows -> rows.reshape(rows.size(0), FOLDS, rows.size(1) / FOLDS).transpose(0, 1))
            .toList();
    Tensor all = Autocast.widened(head.forward(Tensor.cat(parts, 2)));
    if (!isTraining()) {
      return new Outputs<>(all, all.detach().mean(0));
    }
    Tensor folds =
        Tensor.call("bitwise_right_shift.Tensor_Scalar", RowHash.of(given), Long.SIZE - BITS)
            .get(0);
    Tensor own =
        folds.reshape(1, folds.size(0), 1).eq(Tensor.of(numbers(), FOLDS, 1, 1)).to(DType.FLOAT32);
    Tensor held = all.detach().mul(own);
    return new Outputs<>(all.sub(all.mul(own)).add(held), held.sum(0));
  }

  /** As {@link #outputs}, as nodes. */
  Outputs<Value> describeOutputs(Map<String, Value> given) {
    List<Value> parts =
        texts.stream()
            .map(text -> text.describeEmbedded(given))
            .map(rows -> rows.reshape(rows.size(0), FOLDS, -1).transpose(0, 1))
            .toList();
    Value all = applied(head, Value.cat(parts, 2));
    if (!isTraining()) {
      return new Outputs<>(all, all.detach().sum(0).mul(1.0 / FOLDS));
    }
    Value folds =
        Aten.like(
                "bitwise_right_shift.Tensor_Scalar_out", RowHash.describe(given), Long.SIZE - BITS)
            .reshape(1, -1, 1);
    Value own =
        Aten.call(
            "eq.Tensor_out",
            Geometry.contiguous(DType.FLOAT32, FOLDS, all.size(1), 1),
            folds,
            all.graph().constant(numbers(), FOLDS, 1, 1));
    Value held = all.detach().mul(own);
    return new Outputs<>(all.sub(all.mul(own)).add(held), held.sum(0));
  }

  /** The shift keeps the sign. */
  private static long[] numbers() {
    return LongStream.range(-FOLDS / 2, FOLDS / 2).toArray();
  }
}
