package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.split.SplitSurvey;
import dev.lockstep.launch.internal.Call;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.spark.internal.ranks.SparkJobs;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;

/** The Spark job that counts what a frame's {@link Split} depends on. */
final class FrameSplitting {
  private static final int CHUNK_ROWS = 4096;

  /** Where the order of merging is free, the driver is sent no more surveys than this. */
  private static final int COLLECTED = 4;

  private FrameSplitting() {}

  /** {@code survey} has seen no rows yet. */
  static Split split(JavaRDD<Row> rows, RowPlan plan, SplitSurvey survey) {
    byte[] empty = pack(survey).next();
    JavaRDD<byte[]> parts =
        rows.mapPartitionsWithIndex(
            (partition, own) -> pack(count(unpack(empty), plan, plan.reader(partition, own))),
            false);
    if (!survey.numbersRows() && parts.getNumPartitions() > COLLECTED) {
      parts = parts.repartition(COLLECTED).mapPartitions(some -> pack(merge(unpack(empty), some)));
    }
    return merge(survey, SparkJobs.await(parts.collectAsync()).iterator()).split(FrameColumn.FRAME);
  }

  private static SplitSurvey count(SplitSurvey survey, RowPlan plan, PartitionReader reader) {
    List<String> columns = plan.columns(plan.data());
    while (reader.hasNext()) {
      Chunk chunk = reader.next(CHUNK_ROWS, (row, cells, use) -> {});
      survey.add(
          chunk.with(survey.columns().stream().map(columns::indexOf).map(chunk::column).toList()));
    }
    return survey;
  }

  private static SplitSurvey merge(SplitSurvey survey, Iterator<byte[]> later) {
    later.forEachRemaining(part -> survey.merge(unpack(part)));
    return survey;
  }

  /** As bytes, which any serialiser that the application has chosen can carry. */
  private static Iterator<byte[]> pack(SplitSurvey survey) {
    return List.of(Call.serialise(survey, "the counts of rows")).iterator();
  }

  private static SplitSurvey unpack(byte[] bytes) {
    return (SplitSurvey)
        requireNonNull(Call.deserialise(bytes, SplitSurvey.class.getClassLoader()));
  }
}
