package dev.lockstep.data.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.function.UnaryOperator;

/** A {@code Batch}, as this package, which lies below it, knows one. */
public interface TensorBatch<B> {
  Tensors inputs();

  Tensors labels();

  List<Tensor> tensors();

  B map(UnaryOperator<Tensor> transform);
}
