package dev.lockstep.spark.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.spark.internal.plan.Catalyst;
import java.time.ZoneId;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** Reads a DataFrame. */
public final class FrameRows {
  private FrameRows() {}

  /**
   * These columns, as the cells that encoders read. {@code table} is what errors call the frame.
   */
  public static JavaRDD<Row> select(
      Dataset<?> frame, List<String> columns, ZoneId zone, String table) {
    Require.that(
        !frame.isStreaming(), "a streaming DataFrame has no end, so it cannot be read whole");
    Dataset<Row> selected =
        frame.select(
            columns.stream()
                .map(name -> FrameColumn.named(frame.schema(), name, table).in(frame))
                .map(Catalyst::column)
                .toArray(Column[]::new));
    StructType schema = selected.schema();
    JavaRDD<InternalRow> rows = selected.queryExecution().toRdd().toJavaRDD();
    return rows.map(row -> RowFactory.create(SparkCells.read(row, schema, zone)));
  }
}
