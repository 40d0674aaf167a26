package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** How many rows had each {@link CellIssue}, by column. */
@SuppressWarnings("EnumOrdinal") // It goes only between processes of one build.
public final class CellIssueCounts implements Serializable {
  private static final long serialVersionUID = 1;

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
        CellIssue.NO_WEIGHT,
        CellIssue.UNSEEN_LABEL,
        CellIssue.UNTRAINED_LABEL);
  }

  /** A line for each column and each of these kinds that it has. */
  public List<String> describe(CellIssue... kinds) {
    List<String> lines = new ArrayList<>();
    for (var column : counts.entrySet()) {
      String name = Spelling.quote(column.getKey());
      for (CellIssue kind : kinds) {
        long rows = column.getValue()[kind.ordinal()];
        if (rows > 0) {
          lines.add(
              "column " + name + ": " + Spelling.count(rows, "row") + " with " + kind.description);
        }
      }
    }
    return lines;
  }

  private void add(String column, long[] rowsByKind) {
    IntStream.range(0, rowsByKind.length).forEach(kind -> add(column, kind, rowsByKind[kind]));
  }

  private void add(String column, int kind, long rows) {
    counts.computeIfAbsent(column, unused -> new long[CellIssue.values().length])[kind] += rows;
  }
}
