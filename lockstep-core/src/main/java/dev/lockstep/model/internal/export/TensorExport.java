package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.util.List;

/** Takes a tensor in its shape. Its scaling is among the model's own nodes. */
final class TensorExport implements ColumnExport<TensorColumn> {
  @Override
  public OnnxPort input(TensorColumn column) {
    return new OnnxPort(
        column.name(), OnnxType.FLOAT32, column.shape(), "the values as a file has them, unscaled");
  }

  @Override
  public OnnxValue encode(List<TensorColumn> columns, List<OnnxValue> inputs) {
    return ColumnExport.oneByOne(
        columns, inputs, (column, input) -> input.reshape(-1, column.elements()));
  }
}
