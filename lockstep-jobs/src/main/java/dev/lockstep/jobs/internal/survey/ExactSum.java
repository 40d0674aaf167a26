package dev.lockstep.jobs.internal.survey;

import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;

/**
 * A sum of doubles and their products, {@code units} times 2 to the {@code exponent}. Nothing is
 * rounded, so the order of the terms does not matter.
 */
record ExactSum(BigInteger units, int exponent) implements Serializable {
  static final ExactSum ZERO = new ExactSum(BigInteger.ZERO, 0);
  private static final int MANTISSA_BITS = 52;

  /** It must be finite. */
  static ExactSum of(double value) {
    int exponent = value == 0 ? 0 : Math.getExponent(value) - MANTISSA_BITS;
    return new ExactSum(BigInteger.valueOf((long) Math.scalb(value, -exponent)), exponent);
  }

  ExactSum plus(ExactSum other) {
    return exponent < other.exponent
        ? other.plus(this)
        : new ExactSum(units.shiftLeft(exponent - other.exponent).add(other.units), other.exponent);
  }

  ExactSum minus(ExactSum other) {
    return plus(new ExactSum(other.units.negate(), other.exponent));
  }

  ExactSum times(ExactSum other) {
    return new ExactSum(units.multiply(other.units), exponent + other.exponent);
  }

  double over(ExactSum divisor) {
    int shift = exponent - divisor.exponent;
    return new BigDecimal(units.shiftLeft(Math.max(0, shift)))
        .divide(
            new BigDecimal(divisor.units.shiftLeft(Math.max(0, -shift))), MathContext.DECIMAL128)
        .doubleValue();
  }
}
