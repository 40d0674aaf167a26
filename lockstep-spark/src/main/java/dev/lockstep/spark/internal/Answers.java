package dev.lockstep.spark.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.Task;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The columns that a model adds. Each label has its own, with its name at the end if there are
 * several. An empty name leaves a column out.
 */
public record Answers(String prediction, String probability, String rawPrediction)
    implements Serializable {
  /** One added column: how a label's {@linkplain Label#answers answer} becomes its value. */
  record Added(StructField field, int label, Function<double[], Object> value) {}

  /**
   * The schema after a fit, as far as the labels' types tell: a number may turn out to have no
   * classes.
   */
  public StructType expected(StructType schema, List<StructField> labels) {
    List<StructField> fields = new ArrayList<>();
    for (StructField label : labels) {
      String suffix = labels.size() == 1 ? "" : "_" + label.name();
      DataType type =
          label.dataType() instanceof org.apache.spark.sql.types.NumericType
              ? DataTypes.DoubleType
              : label.dataType();
      field(prediction, suffix, type).ifPresent(fields::add);
      field(probability, suffix, DataTypes.DoubleType).ifPresent(fields::add);
      field(rawPrediction, suffix, SQLDataTypes.VectorType()).ifPresent(fields::add);
    }
    return appended(schema, fields);
  }

  List<Added> of(List<Label> labels) {
    List<Added> added = new ArrayList<>();
    for (int i = 0; i < labels.size(); i++) {
      int index = i;
      Label label = labels.get(i);
      String suffix = labels.size() == 1 ? "" : "_" + label.name();
      if (label.task() == Task.REGRESSION) {
        field(prediction, suffix, DataTypes.DoubleType)
            .ifPresent(field -> added.add(new Added(field, index, answer -> answer[0])));
        continue;
      }
      DataType type = typeOf(label.classes());
      List<Object> classes = label.classes().stream().map(name -> valueOf(name, type)).toList();
      field(prediction, suffix, type)
          .ifPresent(
              field ->
                  added.add(
                      new Added(field, index, answer -> classes.get(Label.likeliest(answer)))));
      field(probability, suffix, DataTypes.DoubleType)
          .ifPresent(field -> added.add(new Added(field, index, label::probability)));
      field(rawPrediction, suffix, SQLDataTypes.VectorType())
          .ifPresent(field -> added.add(new Added(field, index, DenseVector::new)));
    }
    return added;
  }

  static StructType appended(StructType schema, List<StructField> fields) {
    StructType longer = schema;
    for (StructField field : fields) {
      Require.that(
          Arrays.stream(longer.fieldNames()).noneMatch(field.name()::equalsIgnoreCase),
          "the DataFrame already has a column "
              + Spelling.quote(field.name())
              + ". Drop it, or set predictionCol, probabilityCol or rawPredictionCol.");
      longer = longer.add(field);
    }
    return longer;
  }

  private static Optional<StructField> field(String name, String suffix, DataType type) {
    return name.isEmpty()
        ? Optional.empty()
        : Optional.of(DataTypes.createStructField(name + suffix, type, false));
  }

  /** Spark's evaluators take doubles, so classes are those if that changes none of them. */
  private static DataType typeOf(List<String> classes) {
    if (classes.stream().allMatch(name -> Cells.key(name).matches("true|false"))) {
      return DataTypes.BooleanType;
    }
    boolean numbers =
        classes.stream()
            .allMatch(
                name ->
                    !Double.isNaN(Cells.number(name))
                        && Cells.text(Double.valueOf(name)).equals(Cells.key(name)));
    return numbers ? DataTypes.DoubleType : DataTypes.StringType;
  }

  private static Object valueOf(String name, DataType type) {
    if (type.equals(DataTypes.BooleanType)) {
      return Boolean.valueOf(name);
    }
    return type.equals(DataTypes.DoubleType) ? Double.valueOf(name) : name;
  }
}
