package dev.lockstep.tensor;

import dev.lockstep.LockstepException;
import dev.lockstep.tensor.internal.ElementType;

/** The type of a tensor's elements. */
public enum DType implements ElementType {
  FLOAT32(6, 4),
  FLOAT64(7, 8),
  FLOAT16(5, 2),
  BFLOAT16(15, 2),
  INT64(4, 8),
  INT32(3, 4),
  INT16(2, 2),
  INT8(1, 1),
  UINT8(0, 1),
  BOOL(11, 1);

  private static final DType[] ALL = values();

  /** The value of libtorch's {@code ScalarType}. */
  final int code;

  private final int bytes;

  DType(int code, int bytes) {
    this.code = code;
    this.bytes = bytes;
  }

  /** The size of one element. */
  @Override
  public int bytes() {
    return bytes;
  }

  public boolean isFloatingPoint() {
    return this == FLOAT32 || this == FLOAT64 || this == FLOAT16 || this == BFLOAT16;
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
