package dev.lockstep.spark.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.ColumnSpec;
import dev.lockstep.model.internal.NumberList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.jspecify.annotations.Nullable;

/** Spark's types and values, as the kinds of column and the cells that the encoders know. */
public final class SparkCells {
  private SparkCells() {}

  /** The one column of exactly this name. */
  public static StructField field(StructType schema, String name, String table) {
    List<StructField> found =
        Arrays.stream(schema.fields()).filter(field -> field.name().equals(name)).toList();
    Require.that(
        !found.isEmpty(),
        table
            + " has no column "
            + Spelling.quote(name)
            + ". "
            + Spelling.hint(name, List.of(schema.fieldNames())));
    Require.that(found.size() == 1, table + " has two columns named " + Spelling.quote(name));
    return found.get(0);
  }

  /** Fails for a type that no encoder takes. */
  static ColumnSpec.Kind kindOf(StructField field) {
    DataType type = field.dataType();
    if (type instanceof StringType || (isWhole(type) && ColumnSpec.isNamedLikeId(field.name()))) {
      return ColumnSpec.Kind.CATEGORY;
    } else if (isNumber(type)) {
      return ColumnSpec.Kind.NUMERIC;
    } else if (type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType) {
      return ColumnSpec.Kind.DATE;
    } else if (type instanceof ArrayType array && array.elementType() instanceof StringType) {
      return ColumnSpec.Kind.MULTI_CATEGORY;
    }
    Require.that(
        isVector(type) || holdsNumbers(type),
        "column "
            + Spelling.quote(field.name())
            + " has the type "
            + type.simpleString()
            + ", which cannot be learnt from. Leave it out of featureCols, or make it a number, boolean, string, date, array or vector.");
    return ColumnSpec.Kind.TENSOR;
  }

  static void requireLabel(StructField field) {
    Require.that(
        field.dataType() instanceof StringType || isNumber(field.dataType()),
        "the label column "
            + Spelling.quote(field.name())
            + " has the type "
            + field.dataType().simpleString()
            + ", but must be a number, a boolean or a string");
  }

  /** Whether the type is Spark ML's vector, or that of the older API. */
  static boolean isVector(DataType type) {
    return type.equals(SQLDataTypes.VectorType())
        || type instanceof org.apache.spark.mllib.linalg.VectorUDT;
  }

  /** Fills the first cells from these places of a row. */
  static void read(Row row, int[] places, @Nullable Object[] cells) {
    for (int i = 0; i < places.length; i++) {
      cells[i] = cell(row.get(places[i]));
    }
  }

  private static @Nullable Object cell(@Nullable Object value) {
    if (value == null || value instanceof Number || value instanceof String) {
      return value;
    } else if (value instanceof org.apache.spark.ml.linalg.Vector vector) {
      return vector instanceof SparseVector sparse
          ? NumberList.sparse(sparse.size(), sparse.indices(), sparse.values())
          : NumberList.dense(vector.toArray());
    } else if (value instanceof org.apache.spark.mllib.linalg.Vector vector) {
      return cell(vector.asML());
    } else if (value instanceof scala.collection.Seq<?> list) {
      return list(list);
    } else if (value instanceof java.sql.Timestamp time) {
      return time.toInstant();
    }
    return value instanceof java.sql.Date date ? date.toLocalDate() : value;
  }

  /** Numbers go into one array, unless that would round an id. */
  private static Object list(scala.collection.Seq<?> list) {
    double[] numbers = new double[list.size()];
    scala.collection.Iterator<?> elements = list.iterator();
    for (int i = 0; i < numbers.length; i++) {
      if (!(elements.next() instanceof Number number)
          || !(Math.abs(number.doubleValue()) < 0x1p53)) {
        List<@Nullable Object> cells = new ArrayList<>(numbers.length);
        for (elements = list.iterator(); elements.hasNext(); ) {
          cells.add(cell(elements.next()));
        }
        return cells;
      }
      numbers[i] = number.doubleValue();
    }
    return NumberList.dense(numbers);
  }

  private static boolean isWhole(DataType type) {
    return type instanceof IntegralType
        || (type instanceof DecimalType decimal && decimal.scale() == 0);
  }

  private static boolean isNumber(DataType type) {
    return type instanceof NumericType || type instanceof BooleanType;
  }

  private static boolean holdsNumbers(DataType type) {
    return type instanceof ArrayType array
        && (isNumber(array.elementType()) || holdsNumbers(array.elementType()));
  }
}
