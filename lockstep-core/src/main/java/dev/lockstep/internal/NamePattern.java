package dev.lockstep.internal;

import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Chooses parameters and buffers by their dotted names. A {@code *} stands for any run of
 * characters, and a pattern also matches everything beneath the module that it names: {@code
 * encoder} matches {@code encoder.0.weight}, but not {@code encoders.weight}.
 */
public final class NamePattern {
  private final String text;
  private final Pattern names;

  private NamePattern(String text) {
    this.text = text;
    names =
        Pattern.compile(
            Arrays.stream(text.split("\\*+", -1))
                .map(Pattern::quote)
                .collect(Collectors.joining(".*", "", "(\\..*)?")),
            Pattern.DOTALL);
  }

  public static NamePattern of(String text) {
    Require.that(!text.isEmpty(), "a pattern of names cannot be empty; \"*\" matches every name");
    return new NamePattern(text);
  }

  public boolean matches(String dottedName) {
    return names.matcher(dottedName).matches();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof NamePattern pattern && text.equals(pattern.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  /** As it was written. */
  @Override
  public String toString() {
    return text;
  }
}
