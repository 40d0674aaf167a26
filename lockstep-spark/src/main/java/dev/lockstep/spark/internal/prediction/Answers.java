package dev.lockstep.spark.internal.prediction;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.spark.internal.FrameColumn;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * The columns that a model adds. Each label has its own, with its name at the end if there are
 * several. An empty name leaves a column out.
 *
 * @param thresholds one for each position of the vectors, or none for the labels' own
 */
public record Answers(
    String prediction, String probability, String rawPrediction, List<Double> thresholds)
    implements Serializable {
  @SuppressWarnings("unchecked") // The class of this type is private to Spark.
  private static final UserDefinedType<Vector> VECTOR =
      (UserDefinedType<Vector>) SQLDataTypes.VectorType();

  /**
   * One added column: how a label's {@linkplain Label#answers answer} becomes its value, in Spark's
   * internal form.
   */
  record Added(StructField field, int label, Function<double[], Object> value) {}

  public Answers {
    Require.that(
        thresholds.stream().allMatch(each -> each >= 0)
            && thresholds.stream().filter(each -> each == 0).count() <= 1,
        "thresholds must be above 0, but for one that may be 0, and are " + thresholds);
  }

  /**
   * The schema after a fit, as far as the labels' types and the {@code tasks} that are known tell:
   * a number may turn out to have no classes.
   */
  public StructType expected(StructType schema, List<StructField> labels, Map<String, Task> tasks) {
    List<StructField> fields = new ArrayList<>();
    for (StructField label : labels) {
      String suffix = labels.size() == 1 ? "" : "_" + label.name();
      Task task = tasks.get(label.name());
      boolean classless = task != null && !task.hasClasses();
      boolean number = classless || label.dataType() instanceof NumericType;
      field(prediction, suffix, number ? DataTypes.DoubleType : label.dataType(), Metadata.empty())
          .ifPresent(fields::add);
      for (String name : classless ? List.<String>of() : vectors()) {
        field(name, suffix, VECTOR, Metadata.empty())
            .filter(field -> task != null || !number || !has(schema, field))
            .ifPresent(fields::add);
      }
    }
    return appended(schema, fields);
  }

  /** The label with the threshold that these {@link #thresholds} amount to, if it is binary. */
  public Label deciding(Label label) {
    if (label.task() != Task.BINARY) {
      return label;
    }
    ClassPositions classes = new ClassPositions(label.classes());
    if (!classes.takes(thresholds)) {
      return label;
    }
    double positive = classes.thresholdOf(1, thresholds);
    return ((ClassLabel) label)
        .withThreshold(positive / (positive + classes.thresholdOf(0, thresholds)));
  }

  /** The saved threshold of the only label as Spark has it: for the class that stands second. */
  public static Optional<Double> thresholdParam(List<Label> labels) {
    if (labels.size() == 1
        && labels.get(0) instanceof ClassLabel label
        && label.threshold() != null) {
      double own = label.threshold();
      return Optional.of(new ClassPositions(label.classes()).placeOf(1) == 1 ? own : 1 - own);
    }
    return Optional.empty();
  }

  List<Added> of(List<Label> labels) {
    List<Added> added = new ArrayList<>();
    for (int i = 0; i < labels.size(); i++) {
      int index = i;
      Label label = labels.get(i);
      String suffix = labels.size() == 1 ? "" : "_" + label.name();
      if (!label.task().hasClasses()) {
        field(prediction, suffix, DataTypes.DoubleType, NumericAttribute.defaultAttr().toMetadata())
            .ifPresent(field -> added.add(new Added(field, index, label::prediction)));
        continue;
      }
      ClassPositions classes = new ClassPositions(label.classes());
      String has = Spelling.quote(label.name()) + " has " + classes.size;
      Require.that(
          thresholds.isEmpty() || classes.takes(thresholds),
          "thresholds are set for " + thresholds.size() + " classes, but " + has);
      Metadata nominal =
          classes.numbered
              ? NominalAttribute.defaultAttr().withNumValues(classes.size).toMetadata()
              : Metadata.empty();
      Function<double[], Object> predicted =
          thresholds.isEmpty() && ((ClassLabel) label).threshold() != null
              ? answer -> classes.valueOf(((ClassLabel) label).predicted(answer))
              : answer -> classes.prediction(answer, thresholds);
      Function<double[], Object> vector = answer -> VECTOR.serialize(classes.vector(answer));
      field(prediction, suffix, classes.type, nominal)
          .ifPresent(field -> added.add(new Added(field, index, predicted)));
      for (String name : vectors()) {
        field(name, suffix, VECTOR, new AttributeGroup("classes", classes.size).toMetadata())
            .ifPresent(field -> added.add(new Added(field, index, vector)));
      }
    }
    return added;
  }

  static StructType appended(StructType schema, List<StructField> fields) {
    StructType longer = schema;
    for (StructField field : fields) {
      String advice = ". Drop it, or set predictionCol, probabilityCol or rawPredictionCol.";
      Require.that(
          !has(longer, field),
          "the DataFrame already has a column " + Spelling.quote(field.name()) + advice);
      longer = longer.add(field);
    }
    return longer;
  }

  private List<String> vectors() {
    return List.of(probability, rawPrediction);
  }

  private static boolean has(StructType schema, StructField field) {
    return Arrays.stream(schema.fieldNames())
        .anyMatch(name -> FrameColumn.isSameName(name, field.name()));
  }

  private static Optional<StructField> field(
      String name, String suffix, DataType type, Metadata metadata) {
    return name.isEmpty()
        ? Optional.empty()
        : Optional.of(new StructField(name + suffix, type, false, metadata));
  }
}
