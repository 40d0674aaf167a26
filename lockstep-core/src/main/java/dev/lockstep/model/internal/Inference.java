package dev.lockstep.model.internal;

import dev.lockstep.data.Batch;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Takes cleaned rows through a model in batches. Used by one thread; the model may be shared. */
public final class Inference {
  /** The most rows that wait for their batch. */
  public static final int BATCH_ROWS = 1024;

  private static final int BATCH_BYTES = 8 << 20;

  /** Gets each batch's outputs and labels, in a scope. */
  public interface Receiver {
    void accept(Tensors outputs, Tensors labels);
  }

  private final Features features;
  private final UnaryOperator<Tensors> model;
  private final RowEncoder encoder;
  private final Receiver receiver;

  /**
   * With no {@code target} the rows have no labels. {@code rows} is how many will come, at most.
   */
  public Inference(
      Features features,
      UnaryOperator<Tensors> model,
      @Nullable Target target,
      long rows,
      Receiver receiver) {
    this.features = features;
    this.model = model;
    this.receiver = receiver;
    encoder = new RowEncoder(features, target, (int) Math.min(rows, BATCH_ROWS), BATCH_BYTES);
  }

  /** See {@link RowEncoder#add}. A batch runs as soon as it is full. */
  public List<String> add(@Nullable Object[] cells) {
    List<String> unknown = encoder.add(cells);
    if (encoder.isFull()) {
      flush();
    }
    return unknown;
  }

  /** Runs the rows that wait, if any do. */
  public void flush() {
    if (encoder.rows() > 0) {
      try (Scope scope = Scope.open()) {
        Batch batch = features.finish(encoder.take());
        receiver.accept(model.apply(batch.inputs()).map(Gpus::toHost), batch.labels());
      }
    }
  }
}
