package dev.lockstep.spark.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.Job;
import dev.lockstep.jobs.internal.table.ColumnSpec;
import dev.lockstep.jobs.internal.table.DataSection;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A fit's DataFrames, checked against its job, as one RDD with the validation frame's partitions
 * last.
 */
final class Frames {
  static final String TRAIN = "the DataFrame";
  static final String VALIDATION = "the validation DataFrame";

  final JavaRDD<Row> rows;
  final RowPlan plan;
  final Map<String, ColumnSpec.Kind> kinds;

  Frames(org.apache.spark.sql.Dataset<?> train, Request request, Job job) {
    kinds = featuresOf(train.schema(), request, job.data());
    List<String> features = List.copyOf(kinds.keySet());
    List<String> columns =
        Stream.of(
                features, job.data().targetNames(), Stream.ofNullable(request.indicator()).toList())
            .flatMap(List::stream)
            .toList();
    JavaRDD<Row> training = select(train, columns);
    org.apache.spark.sql.Dataset<?> validation = request.validation();
    if (validation != null) {
      features.forEach(
          name -> SparkCells.kindOf(SparkCells.field(validation.schema(), name, VALIDATION)));
      requireTargets(validation.schema(), job.data(), VALIDATION);
    }
    rows = validation == null ? training : training.union(select(validation, columns));
    plan =
        new RowPlan(
            job.resolved().path("data").toString(),
            features,
            request.indicator() != null,
            training.getNumPartitions(),
            job.seed());
  }

  /** The columns to learn from, with the kinds that their types imply. It checks the others too. */
  static Map<String, ColumnSpec.Kind> featuresOf(
      StructType schema, Request request, DataSection data) {
    data.mentioned().forEach(name -> SparkCells.field(schema, name, TRAIN));
    requireTargets(schema, data, TRAIN);
    String indicator = request.indicator();
    Require.that(
        indicator == null
            || SparkCells.field(schema, indicator, TRAIN).dataType().equals(DataTypes.BooleanType),
        "the validation indicator column "
            + Spelling.quote(String.valueOf(indicator))
            + " must be boolean");
    request
        .features()
        .forEach(
            name ->
                Require.that(
                    !data.labels().contains(name),
                    "column " + Spelling.quote(name) + " cannot be both a feature and a label"));
    Map<String, ColumnSpec.Kind> kinds = new LinkedHashMap<>();
    data.featuresAmong(
            request.features().isEmpty() ? usualFeatures(schema, indicator) : request.features())
        .forEach(name -> kinds.put(name, SparkCells.kindOf(SparkCells.field(schema, name, TRAIN))));
    Require.that(!kinds.isEmpty(), TRAIN + " has no column to learn from");
    return kinds;
  }

  /**
   * After a {@code VectorAssembler}, the other columns would count twice, or give the label away.
   */
  private static List<String> usualFeatures(StructType schema, @Nullable String indicator) {
    boolean assembled =
        Arrays.stream(schema.fields())
            .anyMatch(
                field -> field.name().equals("features") && SparkCells.isVector(field.dataType()));
    return assembled
        ? List.of("features")
        : Arrays.stream(schema.fieldNames()).filter(name -> !name.equals(indicator)).toList();
  }

  private static void requireTargets(StructType schema, DataSection data, String table) {
    data.targetNames().forEach(name -> SparkCells.field(schema, name, table));
    data.labels().forEach(name -> SparkCells.requireLabel(SparkCells.field(schema, name, table)));
  }

  private static JavaRDD<Row> select(org.apache.spark.sql.Dataset<?> frame, List<String> columns) {
    Require.that(!frame.isStreaming(), "a streaming DataFrame has no end, so it cannot be fitted");
    return frame
        .select(
            columns.stream()
                .map(
                    name -> org.apache.spark.sql.functions.col("`" + name.replace("`", "``") + "`"))
                .toArray(org.apache.spark.sql.Column[]::new))
        .javaRDD();
  }
}
