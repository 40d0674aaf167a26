package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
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
    other.counts.forEach(
        (column, rows) ->
            IntStream.range(0, rows.length).forEach(kind -> add(column, kind, rows[kind])));
  }

  /** As the last part of a packet. */
  public Packet write(Packet out) {
    counts.forEach((column, rows) -> out.put(column).put(rows));
    return out;
  }

  /** Adds what another has written. */
  public void merge(Packet.Reader in) {
    while (in.hasMore()) {
      String column = in.text();
      long[] rows = in.wholes();
      IntStream.range(0, rows.length).forEach(kind -> add(column, kind, rows[kind]));
    }
  }

  /** A line for each column and each of these kinds that it has. */
  public List<String> describe(CellIssue... kinds) {
    List<String> lines = new ArrayList<>();
    counts.forEach(
        (column, rows) ->
            Arrays.stream(kinds)
                .filter(kind -> rows[kind.ordinal()] > 0)
                .forEach(
                    kind ->
                        lines.add(
                            "column "
                                + Spelling.quote(column)
                                + ": "
                                + Spelling.count(rows[kind.ordinal()], "row")
                                + " with "
                                + kind.description)));
    return lines;
  }

  private void add(String column, int kind, long rows) {
    counts.computeIfAbsent(column, unused -> new long[CellIssue.values().length])[kind] += rows;
  }
}
