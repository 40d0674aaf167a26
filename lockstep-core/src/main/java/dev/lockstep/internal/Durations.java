package dev.lockstep.internal;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as users write them: {@code 500ms}, {@code 90s}, {@code 10m}, {@code 1h30m}. */
public final class Durations {
  private static final String NUMBER = "(\\d{1,9}(?:\\.\\d{1,9})?)";
  private static final Pattern PART = Pattern.compile(NUMBER + " ?(ms|s|m|h) ?");
  private static final Pattern WHOLE = Pattern.compile("(?:" + PART + "){1,4}");

  private Durations() {}

  /** A bare number counts seconds. */
  public static Duration parse(String text) {
    String spelt = text.matches(NUMBER) ? text + "s" : text;
    Require.that(
        WHOLE.matcher(spelt).matches(),
        Spelling.quote(text) + " is not a duration, such as 90s, 10m or 2h");
    double millis = 0;
    for (Matcher part = PART.matcher(spelt); part.find(); ) {
      millis +=
          Double.parseDouble(part.group(1))
              * switch (part.group(2)) {
                case "ms" -> 1;
                case "m" -> 60_000;
                case "h" -> 3_600_000;
                default -> 1000;
              };
    }
    return Duration.ofMillis(Math.round(millis));
  }

  public static String spell(Duration duration) {
    return BigDecimal.valueOf(duration.toMillis(), 3).stripTrailingZeros().toPlainString() + " s";
  }
}
