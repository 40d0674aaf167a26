package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import dev.lockstep.launch.internal.Call;
import dev.lockstep.model.internal.columns.CellIssueCounts;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.util.CollectionAccumulator;

/** Brings what tasks met in encoding to the driver. A partition that runs twice counts once. */
final class PartitionCellIssues implements Serializable {
  private static final long serialVersionUID = 1;

  private record Found(int partition, CellIssueCounts counts) implements Serializable {}

  private final CollectionAccumulator<byte[]> found;

  PartitionCellIssues(SparkContext context) {
    found = context.collectionAccumulator();
  }

  /** For a task. They go as bytes, which any serialiser can carry. */
  void add(CellIssueCounts counts) {
    if (!lines(counts).isEmpty()) {
      Found own = new Found(TaskContext.getPartitionId(), counts);
      found.add(Call.serialise(own, "the counts of odd values"));
    }
  }

  /** For the driver, once the rows are encoded. */
  List<String> describe() {
    CellIssueCounts all = new CellIssueCounts();
    Set<Integer> seen = new HashSet<>();
    for (byte[] bytes : found.value()) {
      Found each = (Found) requireNonNull(Call.deserialise(bytes, Found.class.getClassLoader()));
      if (seen.add(each.partition())) {
        all.merge(each.counts());
      }
    }
    return lines(all);
  }

  private static List<String> lines(CellIssueCounts counts) {
    return counts.describeForTraining();
  }
}
