package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.columns.ImageColumn;
import java.util.List;

/** Takes a picture decoded and resized. Its normalisation is among the model's own nodes. */
final class ImageExport implements ColumnExport<ImageColumn> {
  @Override
  public OnnxPort input(ImageColumn column) {
    String meaning =
        "the picture, upright and stretched to %s by %s (bilinear), as %s from 0 to 255";
    return new OnnxPort(
        column.name(),
        OnnxType.FLOAT32,
        column.shape(),
        meaning.formatted(column.size(), column.size(), column.channels() == 1 ? "grey" : "RGB"));
  }

  @Override
  public OnnxValue encode(List<ImageColumn> columns, List<OnnxValue> inputs) {
    return ColumnExport.oneByOne(
        columns, inputs, (column, input) -> input.reshape(-1, column.width()));
  }
}
