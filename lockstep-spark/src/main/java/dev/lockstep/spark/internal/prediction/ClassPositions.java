package dev.lockstep.spark.internal.prediction;

import dev.lockstep.model.internal.cells.Cells;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A label's classes as Spark has them. Its evaluators look a label's probability up by the label's
 * number, so classes that are whole numbers from 0 stand at those positions, with 0 in the gaps.
 * Others stand in the model's order.
 */
final class ClassPositions {
  /** A vector with more gaps than this is sparse. */
  private static final int MOST_DENSE_GAPS = 64;

  final DataType type;
  final boolean numbered;
  final int size;

  /** The predictions' values, in the model's order. */
  private final List<Object> values;

  /** In the order of their positions, the model's numbers of the classes, and those positions. */
  private final int[] order;

  private final int[] positions;

  ClassPositions(List<String> classes) {
    type = typeOf(classes);
    values = classes.stream().map(this::parse).toList();
    numbered = values.stream().allMatch(value -> value instanceof Double at && isPosition(at));
    order =
        IntStream.range(0, classes.size())
            .boxed()
            .sorted(Comparator.comparingInt(this::positionOf))
            .mapToInt(each -> each)
            .toArray();
    positions = Arrays.stream(order).map(this::positionOf).toArray();
    size = positions[positions.length - 1] + 1;
  }

  Vector vector(double[] probabilities) {
    double[] ordered = new double[order.length];
    Arrays.setAll(ordered, i -> probabilities[order[i]]);
    if (size == order.length) {
      return new DenseVector(ordered);
    }
    Vector sparse = new SparseVector(size, positions, ordered);
    return size - order.length > MOST_DENSE_GAPS ? sparse : sparse.toDense();
  }

  /**
   * In Spark's internal form, the class whose probability is the greatest multiple of its
   * position's threshold; with no thresholds, the likeliest.
   */
  Object prediction(double[] probabilities, List<Double> thresholds) {
    int best = 0;
    double highest = -1;
    for (int i = 0; i < order.length; i++) {
      double score =
          probabilities[order[i]] / (thresholds.isEmpty() ? 1 : thresholdAt(i, thresholds));
      if (score > highest) {
        highest = score;
        best = order[i];
      }
    }
    return values.get(best);
  }

  /** In Spark's internal form, the class of this number in the model. */
  Object valueOf(int number) {
    return values.get(number);
  }

  /** Whether there is one for each position, or one for each of two classes such as 1 and 2. */
  boolean takes(List<Double> thresholds) {
    return thresholds.size() == size || (thresholds.size() == 2 && order.length == 2);
  }

  double thresholdOf(int number, List<Double> thresholds) {
    return thresholdAt(placeOf(number), thresholds);
  }

  /** How many classes stand before the one of this number in the model. */
  int placeOf(int number) {
    return Arrays.stream(order).boxed().toList().indexOf(number);
  }

  private double thresholdAt(int place, List<Double> thresholds) {
    return thresholds.get(thresholds.size() == size ? positions[place] : place);
  }

  private int positionOf(int index) {
    return numbered ? ((Double) values.get(index)).intValue() : index;
  }

  /** Spark's evaluators take doubles, so classes are those if that changes none of them. */
  private static DataType typeOf(List<String> classes) {
    if (classes.stream().allMatch(name -> Cells.key(name).matches("true|false"))) {
      return DataTypes.BooleanType;
    }
    boolean numbers = classes.stream().allMatch(ClassPositions::survivesAsDouble);
    return numbers ? DataTypes.DoubleType : DataTypes.StringType;
  }

  private static boolean survivesAsDouble(String name) {
    return !Double.isNaN(Cells.number(name))
        && Cells.text(Double.valueOf(name)).equals(Cells.key(name));
  }

  private static boolean isPosition(double number) {
    return number >= 0 && number < Integer.MAX_VALUE && number == Math.rint(number);
  }

  private Object parse(String name) {
    if (type.equals(DataTypes.BooleanType)) {
      return Boolean.valueOf(name);
    }
    return type.equals(DataTypes.DoubleType) ? Double.valueOf(name) : UTF8String.fromString(name);
  }
}
