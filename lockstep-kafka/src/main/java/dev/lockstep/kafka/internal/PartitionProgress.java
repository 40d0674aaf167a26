package dev.lockstep.kafka.internal;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.stream.Stream;

/**
 * How far a run has come in one partition, as a checkpoint holds it. Every record before {@code
 * next} is in one of the counts, and none after.
 *
 * @param malformedOffsets those of the latest malformed records
 */
record PartitionProgress(
    long next,
    long trained,
    long malformed,
    long tombstones,
    long lost,
    @JsonProperty("malformed_offsets") List<Long> malformedOffsets) {
  private static final int MOST_LISTED = 100;

  static PartitionProgress from(long offset) {
    return new PartitionProgress(offset, 0, 0, 0, 0, List.of());
  }

  PartitionProgress after(PartitionQueues.Entry entry) {
    boolean bad = entry instanceof PartitionQueues.Malformed;
    return new PartitionProgress(
        entry.offset() + 1,
        trained + (entry instanceof PartitionQueues.Sample ? 1 : 0),
        malformed + (bad ? 1 : 0),
        tombstones + (entry instanceof PartitionQueues.Tombstone ? 1 : 0),
        lost + (entry instanceof PartitionQueues.Gap gap ? gap.lost() : 0),
        bad ? listing(entry.offset()) : malformedOffsets);
  }

  private List<Long> listing(long offset) {
    return Stream.concat(malformedOffsets.stream(), Stream.of(offset))
        .skip(Math.max(0, malformedOffsets.size() + 1 - MOST_LISTED))
        .toList();
  }
}
