package dev.lockstep.model.internal.encoders;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.model.internal.columns.TokenColumn;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.LinkedHashMap;
import java.util.Map;

/** The network of one {@link EmbeddedColumn}. */
public abstract class ColumnEncoder extends Module {
  /** The child of a model that has them all, under their places among such columns. */
  public static final String PARENT = "encoders";

  public final EmbeddedColumn column;

  ColumnEncoder(EmbeddedColumn column) {
    this.column = column;
  }

  public static ColumnEncoder of(EmbeddedColumn column) {
    if (column instanceof TokenColumn tokens) {
      return new BertEncoder(tokens);
    } else if (column instanceof ImageColumn pictures) {
      return new ImageEncoder(pictures);
    }
    return new NGramEmbedding((NGramColumn) column, column.embedding());
  }

  /** Those within a model, by their dotted names. */
  public static Map<String, ColumnEncoder> in(Module model) {
    Map<String, ColumnEncoder> all = new LinkedHashMap<>();
    for (var named : model.modules().entrySet()) {
      if (named.getValue() instanceof ColumnEncoder encoder) {
        all.put(named.getKey(), encoder);
      }
    }
    return all;
  }

  /** From all of a model's inputs to {@code [rows, embedding]}. */
  public abstract Tensor embed(Tensors inputs);

  /** As {@link #embed}, as nodes. */
  public abstract Value describeEmbedded(Map<String, Value> inputs);
}
