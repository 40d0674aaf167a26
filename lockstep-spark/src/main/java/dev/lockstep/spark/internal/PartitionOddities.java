package dev.lockstep.spark.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.launch.internal.Call;
import dev.lockstep.model.internal.Oddity;
import dev.lockstep.model.internal.OddityCounts;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.util.CollectionAccumulator;

/** Brings what tasks met in encoding to the driver. A partition that runs twice counts once. */
final class PartitionOddities implements Serializable {
  private static final long serialVersionUID = 1;

  private record Found(int partition, OddityCounts counts) implements Serializable {}

  private final CollectionAccumulator<byte[]> found;

  PartitionOddities(SparkContext context) {
    found = context.collectionAccumulator();
  }

  /** For a task. They go as bytes, which any serialiser can carry. */
  void add(OddityCounts counts) {
    if (!lines(counts).isEmpty()) {
      found.add(
          Call.serialise(
              new Found(TaskContext.getPartitionId(), counts), "the counts of odd values"));
    }
  }

  /** For the driver, once the rows are encoded. */
  List<String> describe() {
    OddityCounts all = new OddityCounts();
    Set<Integer> seen = new HashSet<>();
    for (byte[] bytes : found.value()) {
      Found each = (Found) requireNonNull(Call.deserialise(bytes, Found.class.getClassLoader()));
      if (seen.add(each.partition())) {
        all.merge(each.counts());
      }
    }
    return lines(all);
  }

  private static List<String> lines(OddityCounts counts) {
    return counts.describe(Oddity.INFINITE, Oddity.TOO_LONG);
  }
}
