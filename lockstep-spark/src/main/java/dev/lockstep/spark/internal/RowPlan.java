package dev.lockstep.spark.internal;

import dev.lockstep.internal.Json;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.DataSection;
import dev.lockstep.jobs.internal.table.HoldOut;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Features;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * How a task reads the rows of {@link Frames}: the features, then the target's columns, and then
 * any indicator.
 *
 * @param dataJson the job's resolved {@code data}
 * @param keptJson the columns of the model that the fit goes on from, if there is one
 * @param indicated whether a last column says which rows validate
 * @param trainingPartitions those after them are the validation frame's
 */
record RowPlan(
    String dataJson,
    @Nullable String keptJson,
    List<String> features,
    boolean indicated,
    int trainingPartitions,
    long seed)
    implements Serializable {
  enum Use {
    TRAINING,
    /** For validation, but from the training table, so its label is still a class. */
    HELD_OUT,
    VALIDATION
  }

  DataSection data() {
    DataSection data = new DataSection(parse(dataJson), false);
    return keptJson == null ? data : data.keeping(Features.fromJson(parse(keptJson)));
  }

  private static Setting parse(String json) {
    return Setting.root(Json.parse(json), path -> "the job");
  }

  Reader reader(int partition, Iterator<Row> rows) {
    return new Reader(this, partition, rows);
  }

  /** One pass over one partition. */
  static final class Reader {
    /** The cleaned cells of the current row. */
    final @Nullable Object[] cells;

    private final RowPlan plan;
    private final int partition;
    private final Iterator<Row> rows;
    private final List<String> labels;

    private final Consumer<@Nullable Object[]> clean;
    private final HoldOut holdOut;
    private long count;

    private Reader(RowPlan plan, int partition, Iterator<Row> rows) {
      this.plan = plan;
      this.partition = partition;
      this.rows = rows;
      DataSection data = plan.data();
      List<String> names =
          Stream.concat(plan.features.stream(), data.targetNames().stream()).toList();
      labels = data.labels();
      cells = new Object[names.size()];

      clean = data.cleaning().of(names);
      holdOut = new HoldOut(data.heldOut(), Seeds.next(plan.seed, partition));
    }

    /**
     * Gives the next row to {@code visitor}, and adds the place to a complaint. False at the end.
     */
    boolean next(Consumer<Use> visitor) {
      if (!rows.hasNext()) {
        return false;
      }
      Row row = rows.next();
      count++;
      Arrays.setAll(cells, row::get);
      clean.accept(cells);
      try {
        for (int i = 0; i < labels.size(); i++) {
          if (cells[plan.features.size() + i] == null) {
            Object label = row.get(plan.features.size() + i);
            throw new BadCell(
                labels.get(i),
                "the label is "
                    + (label == null
                        ? "null"
                        : Spelling.quote(label.toString()) + ", which means no value")
                    + ". Filter such rows out first.");
          }
        }
        boolean held = plan.indicated ? Boolean.TRUE.equals(row.get(cells.length)) : holdOut.next();
        visitor.accept(
            partition >= plan.trainingPartitions
                ? Use.VALIDATION
                : held ? Use.HELD_OUT : Use.TRAINING);
        return true;
      } catch (BadCell e) {
        throw e.at(where());
      }
    }

    String where() {
      boolean training = partition < plan.trainingPartitions;
      return (training ? Frames.TRAIN : Frames.VALIDATION)
          + ", partition "
          + (training ? partition : partition - plan.trainingPartitions)
          + ", row "
          + count;
    }
  }
}
