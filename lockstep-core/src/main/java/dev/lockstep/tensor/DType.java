package dev.lockstep.tensor;

import dev.lockstep.LockstepException;

/** The type of a tensor's elements. */
public enum DType {
  FLOAT32(6, 4, "F32"),
  FLOAT64(7, 8, "F64"),
  FLOAT16(5, 2, "F16"),
  BFLOAT16(15, 2, "BF16"),
  INT64(4, 8, "I64"),
  INT32(3, 4, "I32"),
  INT16(2, 2, "I16"),
  INT8(1, 1, "I8"),
  UINT8(0, 1, "U8"),
  BOOL(11, 1, "BOOL");

  private static final DType[] ALL = values();

  /** The value of libtorch's {@code ScalarType}. */
  final int code;

  private final int bytes;
  private final String safetensorsName;

  DType(int code, int bytes, String safetensorsName) {
    this.code = code;
    this.bytes = bytes;
    this.safetensorsName = safetensorsName;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  public boolean isFloatingPoint() {
    return this == FLOAT32 || this == FLOAT64 || this == FLOAT16 || this == BFLOAT16;
  }

  /** How a safetensors header spells this type. */
  public String safetensorsName() {
    return safetensorsName;
  }

  static DType ofCode(int code) {
    for (DType type : ALL) {
      if (type.code == code) {
        return type;
      }
    }
    throw new LockstepException("libtorch's scalar type " + code + " is not supported");
  }
}
