package dev.lockstep.internal.text;

import java.util.HexFormat;
import java.util.regex.Pattern;

/** Shows as text the characters that would drive a terminal, or reorder what it displays. */
public final class ControlCharacters {
  /** The C0 and C1 controls, the bidirectional ones, and Unicode's own line breaks. */
  private static final String CONTROL =
      "[\\p{Cc}\\x{061c}\\x{200e}\\x{200f}\\x{2028}-\\x{202e}\\x{2066}-\\x{2069}]";

  private static final Pattern IN_WORD = Pattern.compile(CONTROL);
  private static final Pattern IN_LINES = Pattern.compile("(?![\\t\\n]|\\r\\n)" + CONTROL);

  private ControlCharacters() {}

  /** Keeps tabs and line ends. The escapes are those that JSON and YAML read back. */
  public static String escape(String lines) {
    return escape(IN_LINES, lines);
  }

  /** Escapes tabs and line ends too. */
  public static String escapeAll(String word) {
    return escape(IN_WORD, word);
  }

  private static String escape(Pattern controls, String text) {
    return controls
        .matcher(text)
        .replaceAll(found -> "\\\\u" + HexFormat.of().toHexDigits(found.group().charAt(0)));
  }
}
