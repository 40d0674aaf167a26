package dev.lockstep.kafka.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.files.internal.text.JsonRecords;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Some records of one partition: the rows among them, and what is wrong with the others. */
final class ParsedRecords {
  private final DataSection data;
  private final String prefix;
  private final List<Long> offsets = new ArrayList<>();
  private final List<Map<String, @Nullable Object>> rows = new ArrayList<>();
  private final SortedMap<Long, String> malformed = new TreeMap<>();

  /** Tombstones are neither rows nor malformed. */
  ParsedRecords(int partition, List<ConsumerRecord<byte[], byte[]>> records, DataSection data) {
    this.data = data;
    prefix = "partition " + partition + ", offset ";
    for (ConsumerRecord<byte[], byte[]> record : records) {
      try {
        if (record.value() != null) {
          rows.add(JsonRecords.parse(record.value(), () -> prefix + record.offset()));
          offsets.add(record.offset());
        }
      } catch (BadInputException e) {
        malformed.put(record.offset(), String.valueOf(e.getMessage()));
      }
    }
    if (data.hasPartialLabels()) {
      requireAnyOf(data.labels());
    } else {
      data.labels().forEach(label -> requireAnyOf(List.of(label)));
    }
  }

  /** Those of the rows, in order. */
  List<Long> offsets() {
    return offsets;
  }

  /** By offset, a message that starts with the record's place. */
  SortedMap<Long, String> malformed() {
    return malformed;
  }

  /** The keys of all rows, each as often as it occurs. */
  Stream<String> keys() {
    return rows.stream().flatMap(row -> row.keySet().stream());
  }

  /** The rows, cleaned as the job says. */
  Chunk chunk(List<String> columns) {
    return data.cleaning().of(columns).apply(JsonRecords.chunk(rows, columns, places()));
  }

  /** Counts as malformed the row that an error blames. False if it blames none of these. */
  boolean reject(BadInputException error) {
    if (error.getCause() instanceof BadCell cell && cell.place().startsWith(prefix)) {
      RowLocations places = places();
      for (int row = 0; row < rows.size(); row++) {
        if (places.of(row).equals(cell.place())) {
          reject(row, String.valueOf(error.getMessage()));
          return true;
        }
      }
    }
    return false;
  }

  private void reject(int row, String problem) {
    malformed.put(offsets.remove(row), problem);
    rows.remove(row);
  }

  private void requireAnyOf(List<String> labels) {
    List<Values> columns = chunk(labels).columns();
    String names = labels.stream().map(Spelling::quote).collect(Collectors.joining(" or "));
    for (int row = rows.size() - 1; row >= 0; row--) {
      int at = row;
      if (columns.stream().allMatch(values -> values.code(at) == Values.MISSING)) {
        reject(row, prefix + offsets.get(row) + ": it has no label " + names);
      }
    }
  }

  private RowLocations places() {
    long first = offsets.isEmpty() ? 0 : offsets.get(0);
    return new RowLocations(
        prefix, first, offsets.stream().mapToInt(offset -> (int) (offset - first)).toArray());
  }
}
