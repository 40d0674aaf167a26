package dev.lockstep.model.internal.cells;

/**
 * Text that a file's conventions make a number, such as {@code 1.234,5}.
 *
 * @param value NaN where the decimal mark would decide, and the file does not show which it uses
 */
public record Numeral(String text, double value) {
  @Override
  public String toString() {
    return text;
  }
}
