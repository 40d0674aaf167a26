package dev.lockstep.files.internal.text;

/**
 * How a delimited file marks its fields.
 *
 * @param separator one space stands for any run of spaces and tabs
 * @param backslashes whether, within quotes, a backslash escapes a quote or another backslash, as
 *     Spark writes by default
 */
record Syntax(String separator, boolean backslashes) {
  boolean splitsOnRuns() {
    return separator.equals(" ");
  }

  Syntax withBackslashes(boolean escape) {
    return new Syntax(separator, escape);
  }
}
