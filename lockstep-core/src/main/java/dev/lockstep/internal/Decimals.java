package dev.lockstep.internal;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** Numbers as people write them, such as 1,234.5 and 0.0012. */
public final class Decimals {
  private Decimals() {}

  /** Four significant digits, or all of the whole part. */
  public static String brief(double value) {
    if (!Double.isFinite(value)) {
      return "undefined";
    }
    BigDecimal exact = BigDecimal.valueOf(value);
    int whole = exact.precision() - exact.scale();
    return written(exact.round(new MathContext(Math.max(4, whole))).stripTrailingZeros());
  }

  /** With all the digits that it takes to read the same number back, and no commas. */
  public static String exact(double value) {
    return BigDecimal.valueOf(value).stripTrailingZeros().toPlainString();
  }

  /** To its own decimal places. Only a number too long to read gets a power of ten. */
  public static String written(BigDecimal value) {
    int power = value.precision() - value.scale() - 1;
    if (value.signum() == 0 || (power >= -9 && power < 15)) {
      return String.format(Locale.ROOT, "%,." + Math.max(0, value.scale()) + "f", value);
    }
    BigDecimal front = value.movePointLeft(power).round(new MathContext(4));
    return front.stripTrailingZeros().toPlainString() + " x 10^" + power;
  }
}
