package dev.lockstep.spark.internal.prediction;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.spark.internal.ExecutorMemory;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.spark.internal.SparkCells;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.plan.BatchCall;
import dev.lockstep.spark.internal.saved.RunFiles;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.slf4j.LoggerFactory;

/**
 * Adds a model's answers to a DataFrame.
 *
 * @param featureCols the param; if it and the model have one column each, that one is read
 */
public record Transform(
    RunFiles files, UserFactories code, List<String> featureCols, Answers answers) {
  /** Checks that the model's columns are there, and adds the answers'. */
  public StructType schema(StructType schema) {
    Setting root = files.description();
    Require.that(
        ModelSpec.isCustom(root) == (code.model() != null),
        code.model() == null
            ? "this model's module was built by Java code; give its factory to setModelFactory"
            : "this model describes its own module, and takes no modelFactory");
    inputs(root, schema).forEach(column -> SparkCells.kindOf(column.field()));
    return Answers.appended(schema, added(root));
  }

  public org.apache.spark.sql.Dataset<Row> apply(org.apache.spark.sql.Dataset<Row> frame) {
    if (schema(frame.schema()).size() == frame.schema().size()) {
      return frame;
    }
    new ExecutorMemory(frame.sparkSession().sparkContext().getConf())
        .checkPrediction(
            files.weightBytes(), notice -> notice.log(LoggerFactory.getLogger(Transform.class)));
    Setting root = files.description();
    StructType result = new StructType(added(root).toArray(StructField[]::new));
    return BatchCall.append(
        frame,
        new Predictor(files, code, answers, result, frame.sparkSession()),
        inputs(root, frame.schema()).stream().map(column -> column.in(frame)).toList());
  }

  private List<FrameColumn> inputs(Setting root, StructType schema) {
    List<String> own = ModelSpec.featuresOf(root).names();
    List<String> names = own.size() == 1 && featureCols.size() == 1 ? featureCols : own;
    return names.stream().map(name -> FrameColumn.named(schema, name, FrameColumn.FRAME)).toList();
  }

  private List<StructField> added(Setting root) {
    return answers.of(ModelSpec.labelsOf(root)).stream().map(Answers.Added::field).toList();
  }
}
