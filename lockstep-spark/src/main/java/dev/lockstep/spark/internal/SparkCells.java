package dev.lockstep.spark.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.survey.ColumnSpec;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.Timestamp;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.ColumnType;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/** Spark's types and values, as the kinds of column and the cells that the encoders know. */
public final class SparkCells {
  private SparkCells() {}

  /** Fails for a type that no encoder takes. */
  public static ColumnType kindOf(StructField field) {
    DataType type = field.dataType();
    if (type instanceof StringType || (isWhole(type) && ColumnSpec.isNamedLikeId(field.name()))) {
      return ColumnType.CATEGORY;
    } else if (isNumber(type)) {
      return ColumnType.NUMERIC;
    } else if (type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType) {
      return ColumnType.DATE;
    } else if (type instanceof ArrayType array && array.elementType() instanceof StringType) {
      return ColumnType.MULTI_CATEGORY;
    } else if (type instanceof BinaryType) {
      return ColumnType.IMAGE;
    }
    String advice =
        ", which cannot be learnt from. Leave it out of featureCols, or make it a number, boolean, string, date, array, vector or a picture's bytes.";
    Require.that(isVector(type) || holdsNumbers(type), described(field) + advice);
    return ColumnType.TENSOR;
  }

  public static void requireLabel(StructField field) {
    Require.that(
        field.dataType() instanceof StringType || isNumber(field.dataType()),
        "the label " + described(field) + ", but must be a number, a boolean or a string");
  }

  private static String described(StructField field) {
    return "column "
        + Spelling.quote(field.name())
        + " has the type "
        + field.dataType().simpleString();
  }

  /** Whether the type is Spark ML's vector, or that of the older API. */
  public static boolean isVector(DataType type) {
    return type.equals(SQLDataTypes.VectorType())
        || type instanceof org.apache.spark.mllib.linalg.VectorUDT;
  }

  /** The zone in which a session shows its timestamps. */
  public static ZoneId zoneOf(SparkSession session) {
    return DateTimeUtils.getZoneId(session.conf().get("spark.sql.session.timeZone"));
  }

  /** Reads Spark's internal form, since the JDK's older dates lack some days and shift others. */
  public static @Nullable Object[] read(InternalRow row, StructType schema, ZoneId zone) {
    StructField[] fields = schema.fields();
    @Nullable Object[] cells = new Object[fields.length];
    for (int i = 0; i < cells.length; i++) {
      cells[i] = cell(row, i, fields[i].dataType(), zone);
    }
    return cells;
  }

  /** As {@link #read} for one cell, with no box for the usual numbers. */
  public static void add(
      InternalRow row, int index, DataType type, ZoneId zone, ValuesBuilder into) {
    if (row.isNullAt(index)) {
      into.addCode(Values.MISSING);
    } else if (type instanceof DoubleType) {
      into.addDouble(row.getDouble(index));
    } else if (type instanceof LongType || type instanceof IntegerType) {
      into.addWhole(type instanceof LongType ? row.getLong(index) : row.getInt(index));
    } else {
      into.add(cell(row, index, type, zone));
    }
  }

  private static @Nullable Object cell(
      SpecializedGetters values, int index, DataType type, ZoneId zone) {
    if (values.isNullAt(index)) {
      return null;
    } else if (type instanceof DoubleType) {
      return values.getDouble(index);
    } else if (type instanceof StringType) {
      return values.getUTF8String(index).toString();
    } else if (type instanceof DateType) {
      return LocalDate.ofEpochDay(values.getInt(index));
    } else if (type instanceof TimestampType || type instanceof TimestampNTZType) {
      Instant time = Instant.EPOCH.plus(values.getLong(index), ChronoUnit.MICROS);
      return type instanceof TimestampType
          ? new Timestamp(time, zone)
          : LocalDateTime.ofInstant(time, ZoneOffset.UTC);
    } else if (type instanceof ArrayType array) {
      return list(values.getArray(index), array.elementType(), zone);
    }
    Object value = values.get(index, type);
    if (type instanceof UserDefinedType<?> own) {
      Object object = own.deserialize(value);
      return isVector(type) ? vector(object) : object;
    }
    return value instanceof Decimal decimal ? decimal.toJavaBigDecimal() : value;
  }

  private static NumberList vector(Object value) {
    Vector vector =
        value instanceof org.apache.spark.mllib.linalg.Vector older ? older.asML() : (Vector) value;
    return vector instanceof SparseVector sparse
        ? NumberList.sparse(sparse.size(), sparse.indices(), sparse.values())
        : NumberList.dense(vector.toArray());
  }

  /** Numbers go into one array, unless that would round an id. */
  private static Object list(ArrayData list, DataType type, ZoneId zone) {
    double[] numbers = new double[list.numElements()];
    for (int i = 0; i < numbers.length; i++) {
      if (!(cell(list, i, type, zone) instanceof Number number)
          || !(Math.abs(number.doubleValue()) < 0x1p53)) {
        List<@Nullable Object> cells = new ArrayList<>(numbers.length);
        for (int each = 0; each < numbers.length; each++) {
          cells.add(cell(list, each, type, zone));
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
