package dev.lockstep.model.internal.columns;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** How many rows had each {@link CellIssue}, by column. */
@SuppressWarnings("EnumOrdinal") // It goes only between processes of one build.
public final class CellIssueCounts implements Serializable {
  private static final long serialVersionUID = 1;

  /** Of one kind. */
  private static final int MOST_LINES = 3;

  private final TreeMap<String, long[]> counts = new TreeMap<>();

  public void add(List<CellIssue.Rows> found) {
    found.forEach(each -> add(each.column(), each.kind().ordinal(), each.rows().cardinality()));
  }

  public void merge(CellIssueCounts other) {
    other.counts.forEach(this::add);
  }

  /** As the last part of a packet. */
  public Packet write(Packet out) {
    counts.forEach((column, rows) -> out.put(column).put(rows));
    return out;
  }

  /** Adds what another has written. */
  public void merge(Packet.Reader in) {
    while (in.hasMore()) {
      add(in.text(), in.wholes());
    }
  }

  /** Throws if these are of so many rows of a table, and none has any weight. */
  public void requireWeight(Object table, long rows) {
    counts.forEach(
        (column, byKind) ->
            Require.that(
                rows == 0 || byKind[CellIssue.NO_WEIGHT.ordinal()] < rows,
                WeightColumn.allZero(table, column, "row")));
  }

  /** Of the rows that a run trains and validates on, where rare categories are no news. */
  public List<String> describeForTraining() {
    return describe(
        CellIssue.INFINITE,
        CellIssue.TOO_LONG,
        CellIssue.LONG_HISTORY,
        CellIssue.NO_WEIGHT,
        CellIssue.NO_LABEL,
        CellIssue.UNSEEN_LABEL,
        CellIssue.UNTRAINED_LABEL);
  }

  /** A line for each of these kinds and each column that has it, or one for many columns. */
  public List<String> describe(CellIssue... kinds) {
    return Arrays.stream(kinds).flatMap(this::linesOf).toList();
  }

  private Stream<String> linesOf(CellIssue kind) {
    ToLongFunction<String> rows = column -> requireNonNull(counts.get(column))[kind.ordinal()];
    List<String> columns =
        counts.keySet().stream()
            .filter(column -> rows.applyAsLong(column) > 0)
            .sorted(Comparator.comparingLong(rows).reversed())
            .toList();
    UnaryOperator<String> count = column -> Spelling.count(rows.applyAsLong(column), "row");
    if (columns.size() <= MOST_LINES) {
      return columns.stream()
          .map(
              column ->
                  "column %s: %s with %s"
                      .formatted(Spelling.quote(column), count.apply(column), kind.description));
    }
    List<String> each =
        columns.stream()
            .map(column -> Spelling.quote(column) + " in " + count.apply(column))
            .toList();
    return Stream.of(
        "%s have %s: %s"
            .formatted(
                Spelling.count(columns.size(), "column"), kind.description, Spelling.list(each)));
  }

  private void add(String column, long[] rowsByKind) {
    IntStream.range(0, rowsByKind.length).forEach(kind -> add(column, kind, rowsByKind[kind]));
  }

  private void add(String column, int kind, long rows) {
    counts.computeIfAbsent(column, unused -> new long[CellIssue.values().length])[kind] += rows;
  }
}
