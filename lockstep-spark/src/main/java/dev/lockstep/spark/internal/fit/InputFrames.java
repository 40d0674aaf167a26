package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.split.RandomSplit;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.training.Fitting;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.spark.internal.FrameRows;
import dev.lockstep.spark.internal.SparkCells;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A fit's DataFrames, checked against its job, as one RDD with the validation frame's partitions
 * last.
 */
final class InputFrames {
  static final String VALIDATION = "the validation DataFrame";

  /** They hold {@linkplain SparkCells#read cells}. */
  final JavaRDD<Row> rows;

  final RowPlan plan;
  final Map<String, ColumnType> kinds;

  /** By column, why it is left out of a fit that goes on from a model. */
  final Map<String, String> unkept;

  InputFrames(Dataset<?> train, Request request, Fitting fitting) {
    Job job = fitting.job();
    kinds = featuresOf(train.schema(), request, fitting.columns());
    unkept = fitting.columns().unkept(offered(train.schema(), request));
    List<String> features = List.copyOf(kinds.keySet());
    List<String> columns = new ArrayList<>(features);
    columns.addAll(job.data().targetNames());
    job.data().split().column().ifPresent(columns::add);
    Optional.ofNullable(request.indicator()).ifPresent(columns::add);
    boolean local = fitting.rules().heedsSparkMetadata();
    ZoneId zone = local ? SparkCells.zoneOf(train.sparkSession()) : ZoneOffset.UTC;
    JavaRDD<Row> training = FrameRows.select(train, columns, zone, FrameColumn.FRAME);
    Dataset<?> validation = request.validation();
    if (validation == null) {
      rows = training;
    } else {
      features.forEach(name -> SparkCells.kindOf(field(validation.schema(), name, VALIDATION)));
      requireTargets(validation.schema(), job.data(), VALIDATION);
      rows = training.union(FrameRows.select(validation, columns, zone, VALIDATION));
    }
    long seed = job.training().seed();
    RowPlan random =
        new RowPlan(
            job.resolved().path("data").toString(),
            fitting.keptFeatures().map(kept -> kept.toJson().toString()).orElse(null),
            features,
            job.data().hasPartialLabels(),
            request.indicator() != null,
            training.getNumPartitions(),
            seed,
            fitting.rules(),
            new RandomSplit(job.data().heldOut(), seed, true));
    plan =
        job.data()
            .splitSurvey(seed, fitting.rules())
            .map(survey -> random.with(FrameSplitting.split(training, random, survey)))
            .orElse(random);
  }

  /** The columns to learn from, with the kinds that their types imply. It checks the others too. */
  static Map<String, ColumnType> featuresOf(StructType schema, Request request, DataSection data) {
    data.mentioned().forEach(name -> field(schema, name));
    requireTargets(schema, data, FrameColumn.FRAME);
    boolean usualSteps = request.code().step() == null && request.code().validation() == null;
    Require.that(
        usualSteps || !data.hasPartialLabels() || data.labels().size() == 1,
        "a training step or validation of your own knows nothing of the labels that mmoe lets a row lack. Give a lossFactory and a metricsFactory instead, or choose another model.");
    Require.that(
        usualSteps || data.weight().isEmpty(),
        "a training step or validation of your own knows nothing of the rows' weights. Give a lossFactory and a metricsFactory instead, or leave out weightCol.");
    String indicator = request.indicator();
    Require.that(
        indicator == null || field(schema, indicator).dataType().equals(DataTypes.BooleanType),
        "the validation indicator column "
            + Spelling.quote(String.valueOf(indicator))
            + " must be boolean");
    for (String feature : request.features()) {
      String name = field(schema, feature).name();
      Require.that(
          !data.labels().contains(name),
          "column " + Spelling.quote(name) + " cannot be both a feature and a label");
      Require.that(
          !data.weight().equals(Optional.of(name)),
          "column " + Spelling.quote(name) + " cannot be both a feature and the weight");
    }
    Map<String, ColumnType> kinds = new LinkedHashMap<>();
    data.featuresAmong(offered(schema, request))
        .forEach(name -> kinds.put(name, SparkCells.kindOf(field(schema, name))));
    Require.that(!kinds.isEmpty(), FrameColumn.FRAME + " has no column to learn from");
    return kinds;
  }

  private static List<String> offered(StructType schema, Request request) {
    return request.features().isEmpty()
        ? usualFeatures(schema, request.indicator())
        : request.features().stream().map(name -> field(schema, name).name()).toList();
  }

  /**
   * After a {@code VectorAssembler}, the other columns would count twice, or give the label away.
   */
  private static List<String> usualFeatures(StructType schema, @Nullable String indicator) {
    List<String> assembled =
        Arrays.stream(schema.fields())
            .filter(field -> FrameColumn.isSameName(field.name(), "features"))
            .filter(field -> SparkCells.isVector(field.dataType()))
            .map(StructField::name)
            .toList();
    String marker = indicator == null ? null : field(schema, indicator).name();
    return assembled.isEmpty()
        ? Arrays.stream(schema.fieldNames()).filter(name -> !name.equals(marker)).toList()
        : assembled;
  }

  private static void requireTargets(StructType schema, DataSection data, String table) {
    data.targetNames().forEach(name -> field(schema, name, table));
    data.labels().forEach(name -> SparkCells.requireLabel(field(schema, name, table)));
  }

  static StructField field(StructType schema, String name) {
    return field(schema, name, FrameColumn.FRAME);
  }

  private static StructField field(StructType schema, String name, String table) {
    return FrameColumn.named(schema, name, table).field();
  }
}
