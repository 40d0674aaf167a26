package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.ColumnCleaner;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.spark.internal.FrameColumn;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.function.LongToIntFunction;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** One pass over one partition of {@link InputFrames}, a cleaned chunk at a time. */
final class PartitionReader {
  /** Sees each row's cleaned cells, in an array that is reused. */
  interface Visitor {
    void visit(int rowInChunk, @Nullable Object[] cells, RowPlan.Use use);
  }

  private final RowPlan plan;
  private final int partition;
  private final Iterator<Row> rows;
  private final List<String> labels;
  private final List<ColumnCleaner> cleaners;
  private final @Nullable Object[] cells;
  private final LongToIntFunction parts;

  /** Where the cell that the split looks at is, or -1. */
  private final int splitBy;

  private final String place;
  private long count;
  private long unlabelled;

  PartitionReader(RowPlan plan, int partition, Iterator<Row> rows) {
    this.plan = plan;
    this.partition = partition;
    this.rows = rows;
    DataSection data = plan.data();
    labels = data.labels();
    List<String> columns = plan.columns(data);
    cleaners = columns.stream().map(name -> data.cleaning().of(name)).toList();
    cells = new Object[cleaners.size()];
    parts = plan.split().parts(partition);
    splitBy = plan.split().column().map(columns::indexOf).orElse(-1);
    String table = isValidation() ? InputFrames.VALIDATION : FrameColumn.FRAME;
    int inTable = isValidation() ? partition - plan.trainingPartitions() : partition;
    place = table + ", partition " + inTable + ", row ";
  }

  /** Whether the partition is the validation frame's. */
  boolean isValidation() {
    return partition >= plan.trainingPartitions();
  }

  boolean hasNext() {
    return rows.hasNext();
  }

  /** The number of the next row, which orders it among those of all partitions. */
  long nextRow() {
    return ((long) partition << 40) + count;
  }

  /** How many rows have been dropped, as those with no label are where some labels will do. */
  long unlabelled() {
    return unlabelled;
  }

  /**
   * At most so many rows, with the plan's {@linkplain RowPlan#columns columns}. It may have none.
   */
  Chunk next(int mostRows, Visitor visitor) {
    RowLocations places = new RowLocations(place, count + 1, null);
    ChunkBuilder chunk = new ChunkBuilder(cells.length, mostRows);
    BitSet dropped = new BitSet();
    int kept = 0;
    for (long size = 0;
        chunk.rows() < mostRows && size < TableReader.CHUNK_CELLS && rows.hasNext();
        count++) {
      Row row = rows.next();
      for (int i = 0; i < cells.length; i++) {
        Object cell = row.get(i);
        cells[i] = cell == null ? null : cleaners.get(i).clean(cell);
        size += cell instanceof List<?> list ? list.size() : 1;
        size += cell instanceof byte[] file ? file.length / Double.BYTES : 0;
      }
      if (!plan.partialLabels()) {
        requireLabels(row, places, chunk.rows());
      }
      if (hasAnyLabel()) {
        boolean held = plan.indicated() ? Boolean.TRUE.equals(row.get(cells.length)) : isHeldOut();
        RowPlan.Use use = held ? RowPlan.Use.HELD_OUT : RowPlan.Use.TRAINING;
        visitor.visit(kept++, cells, isValidation() ? RowPlan.Use.VALIDATION : use);
      } else {
        dropped.set(chunk.rows());
        unlabelled++;
      }
      chunk.add((values, column) -> values.add(cells[column]));
    }
    // Dropped only now, so that the others keep their places in errors.
    return chunk.build(places).filter(row -> !dropped.get(row));
  }

  private boolean hasAnyLabel() {
    for (int i = 0; i < labels.size(); i++) {
      if (cells[plan.features().size() + i] != null) {
        return true;
      }
    }
    return false;
  }

  private boolean isHeldOut() {
    return parts.applyAsInt(plan.split().key(splitBy < 0 ? null : cells[splitBy]))
        == Split.HELD_OUT;
  }

  private void requireLabels(Row row, RowLocations places, int index) {
    for (int i = 0; i < labels.size(); i++) {
      if (cells[plan.features().size() + i] == null) {
        Object label = row.get(plan.features().size() + i);
        String shown =
            label == null ? "null" : Spelling.quote(label.toString()) + ", which means no value";
        throw new BadCell(labels.get(i), "the label is " + shown + ". Filter such rows out first.")
            .at(places.of(index));
      }
    }
  }
}
