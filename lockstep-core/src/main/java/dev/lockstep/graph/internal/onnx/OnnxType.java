package dev.lockstep.graph.internal.onnx;

import dev.lockstep.tensor.DType;
import java.util.Locale;

/** The type of an ONNX tensor's elements. */
public enum OnnxType {
  FLOAT32(1),
  UINT8(2),
  INT8(3),
  INT16(5),
  INT32(6),
  INT64(7),
  STRING(8),
  BOOL(9),
  FLOAT16(10),
  FLOAT64(11),
  BFLOAT16(16);

  /** Its value in {@code TensorProto.DataType}. */
  final int code;

  OnnxType(int code) {
    this.code = code;
  }

  public static OnnxType of(DType type) {
    return valueOf(type.name());
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
