package dev.lockstep.jobs.internal.events;

import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.recommend.EventColumns;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells which of a table's other columns describe the item, and which the user: those that seldom
 * change within one.
 */
final class ColumnOwners {
  /** So many users and so many items are followed through the table. */
  private static final int MOST_KEYS = 20_000;

  /** An owner's column changes at most this often, beside how often it changes within the other. */
  private static final double MOST_CHANGES = 0.1;

  /** How often each column differs from its first value under one key. */
  private static final class Changes {
    final Map<String, @Nullable Object[]> first = new HashMap<>();
    final long[] compared;
    final long[] changed;

    Changes(int columns) {
      compared = new long[columns];
      changed = new long[columns];
    }

    void add(Chunk chunk, int keys) {
      for (int row = 0; row < chunk.rows(); row++) {
        Object key = chunk.column(keys).cell(row);
        @Nullable Object[] known =
            key == null
                ? null
                : first.computeIfAbsent(
                    Cells.key(key),
                    unused -> first.size() < MOST_KEYS ? new Object[compared.length] : null);
        for (int column = 0; known != null && column < known.length; column++) {
          Object cell = chunk.column(2 + column).cell(row);
          Integer hash = cell == null ? null : Cells.key(cell).hashCode();
          if (known[column] == null) {
            known[column] = hash;
          } else if (hash != null) {
            compared[column]++;
            changed[column] += hash.equals(known[column]) ? 0 : 1;
          }
        }
      }
    }

    /** With nothing to compare, it is taken to change always. */
    double share(int column) {
      return compared[column] == 0 ? 1 : (double) changed[column] / compared[column];
    }
  }

  final List<String> ofUsers = new ArrayList<>();
  final List<String> ofItems = new ArrayList<>();

  ColumnOwners(TableSource source, EventColumns events, List<String> others) {
    Changes users = new Changes(others.size());
    Changes items = new Changes(others.size());
    List<String> columns =
        Stream.concat(Stream.of(events.user(), events.item()), others.stream()).toList();
    source
        .scan(columns, List.of())
        .run(
            "looking at",
            rows ->
                () ->
                    () -> {
                      users.add(rows.get(0), 0);
                      items.add(rows.get(0), 1);
                    });
    for (int column = 0; column < others.size(); column++) {
      if (items.share(column) <= MOST_CHANGES * users.share(column)) {
        ofItems.add(others.get(column));
      } else if (users.share(column) <= MOST_CHANGES * items.share(column)) {
        ofUsers.add(others.get(column));
      }
    }
  }
}
