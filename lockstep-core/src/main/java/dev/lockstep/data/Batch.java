package dev.lockstep.data;

import dev.lockstep.data.internal.TensorBatch;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;

/** Some rows of a dataset. The first dimension of every tensor counts the rows. */
public record Batch(Tensors inputs, Tensors labels) implements TensorBatch<Batch> {
  /** The name of the input when there is only one. */
  public static final String INPUT = "input";

  /** The name of the labels when there is only one kind. */
  public static final String LABEL = "label";

  private static final Batch EMPTY = new Batch(Tensors.none(), Tensors.none());

  public static Batch of(Tensor input, Tensor labels) {
    return new Batch(Tensors.of(INPUT, input), Tensors.of(LABEL, labels));
  }

  /** What a worker gets when a global batch has fewer rows than there are workers. */
  public static Batch empty() {
    return EMPTY;
  }

  public int rows() {
    for (Tensor tensor : (inputs.asMap().isEmpty() ? labels : inputs).asMap().values()) {
      return Math.toIntExact(tensor.size(0));
    }
    return 0;
  }

  /** The same names, with each tensor transformed. */
  @Override
  public Batch map(UnaryOperator<Tensor> transform) {
    return new Batch(inputs.map(transform), labels.map(transform));
  }

  /** The inputs, and then the labels. */
  @Override
  public List<Tensor> tensors() {
    List<Tensor> all = new ArrayList<>(inputs.asMap().values());
    all.addAll(labels.asMap().values());
    return Collections.unmodifiableList(all);
  }
}
