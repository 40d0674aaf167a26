package dev.lockstep.files.internal.text;

import java.util.List;

/**
 * How a delimited file is laid out, as its first lines show. It decides nothing about types.
 *
 * @param names empty for a column that has none
 * @param heading the names as the file spells them
 * @param junk the records that precede the header or, without one, the data
 * @param firstLine where the data starts
 * @param sample the first rows of data
 */
record Dialect(
    Syntax syntax,
    List<String> names,
    List<String> heading,
    List<Sample.Row> junk,
    boolean hasHeader,
    long firstLine,
    List<Sample.Row> sample) {
  /**
   * Whether a record has nothing in it, or else a field for each named column and nothing beyond
   * the last column. {@code filled} is as in {@link DelimitedRecords#filled}.
   */
  boolean fits(int size, int filled) {
    if (size >= names.size() || filled == 0) {
      return filled <= names.size();
    }
    return names.subList(size, names.size()).stream().allMatch(String::isEmpty);
  }
}
