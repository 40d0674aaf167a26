package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.columns.Features;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * How a task reads the rows of {@link InputFrames}: the features, then the target's columns, and
 * then any indicator, or the column of {@code data.split}.
 *
 * @param dataJson the job's resolved {@code data}
 * @param keptJson the columns of the model that the fit goes on from, if there is one
 * @param partialLabels whether a row needs only one of the labels
 * @param indicated whether a last column says which rows validate
 * @param trainingPartitions those after them are the validation frame's
 * @param split divides the training frame, unless the rows are {@code indicated}
 */
record RowPlan(
    String dataJson,
    @Nullable String keptJson,
    List<String> features,
    boolean partialLabels,
    boolean indicated,
    int trainingPartitions,
    long seed,
    FittingRules rules,
    Split split)
    implements Serializable {
  enum Use {
    TRAINING,
    /** For validation, but from the training table, so its label is still a class. */
    HELD_OUT,
    VALIDATION
  }

  DataSection data() {
    DataSection data = new DataSection(parse(dataJson), false).withPartialLabels(partialLabels);
    return keptJson == null ? data : data.keeping(Features.fromJson(parse(keptJson)));
  }

  private static Setting parse(String json) {
    return Setting.root(Json.parse(json), path -> "the job");
  }

  RowPlan with(Split other) {
    return new RowPlan(
        dataJson,
        keptJson,
        features,
        partialLabels,
        indicated,
        trainingPartitions,
        seed,
        rules,
        other);
  }

  /** The columns that a task cleans. */
  List<String> columns(DataSection data) {
    return Stream.of(features, data.targetNames(), data.split().column().stream().toList())
        .flatMap(List::stream)
        .toList();
  }

  PartitionReader reader(int partition, Iterator<Row> rows) {
    return new PartitionReader(this, partition, rows);
  }
}
