package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import dev.lockstep.model.internal.cells.Values;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.IntType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.TimeUnit;
import org.apache.parquet.format.Type;

/**
 * What a leaf's values mean, from its physical type and either generation of annotations.
 *
 * @param decimals of a number; of a time, those of a second
 * @param zone where a date column is fitted to instants
 * @param textZone that of an instant's text, by which a category or a label knows it
 */
record LeafType(Meaning meaning, int decimals, ZoneId zone, ZoneId textZone) {
  /** Beyond this precision, decimals are read as doubles. */
  private static final int MOST_DIGITS = 38;

  private static final int MOST_SCALE = 1000;

  enum Meaning {
    /** Whole numbers too. */
    DECIMAL,
    WIDE_DECIMAL,
    UINT32,
    UINT64,
    FLOAT16,
    FLOAT,
    DOUBLE,
    BOOLEAN,
    DATE,
    TIME,
    UTC_TIME,
    DATE_TIME,
    INSTANT,
    INT96,
    INTERVAL,
    UUID,
    TEXT,
    /** Text if they can be, and else hexadecimal. */
    BYTES,
    HEX
  }

  /** {@code durationDecimals} make a count of milliseconds, say, a number of seconds. */
  static LeafType of(SchemaElement leaf, boolean hex, int durationDecimals) {
    LogicalType logical = leaf.isSetLogicalType() ? leaf.logicalType : new LogicalType();
    ConvertedType old = leaf.converted_type;
    check(leaf.type != Type.FIXED_LEN_BYTE_ARRAY || leaf.type_length > 0, "a column has no width");
    return switch (leaf.type) {
      case BOOLEAN -> of(Meaning.BOOLEAN, 0);
      case FLOAT -> of(Meaning.FLOAT, 0);
      case DOUBLE -> of(Meaning.DOUBLE, 0);
      case INT96 -> of(Meaning.INT96, 0);
      default -> {
        if (logical.isSetDECIMAL()) {
          yield decimal(logical.getDECIMAL().precision, logical.getDECIMAL().scale);
        } else if (old == ConvertedType.DECIMAL) {
          yield decimal(leaf.precision, leaf.scale);
        }
        yield leaf.type == Type.INT32 || leaf.type == Type.INT64
            ? whole(leaf, logical, durationDecimals)
            : of(bytes(leaf, logical, hex), 0);
      }
    };
  }

  static boolean isUnsignedByte(SchemaElement leaf) {
    return leaf.converted_type == ConvertedType.UINT_8
        || LogicalType.INTEGER(new IntType((byte) Byte.SIZE, false)).equals(leaf.logicalType);
  }

  boolean isNumeric() {
    return meaning.compareTo(Meaning.DOUBLE) <= 0;
  }

  /** The code in {@link Values} that the numbers of this type have, unless they are too long. */
  int code() {
    return switch (meaning) {
      case FLOAT16, FLOAT -> Values.FLOAT;
      case WIDE_DECIMAL, DOUBLE -> Values.DOUBLE;
      default -> Values.decimal(Math.min(decimals, Values.MOST_DECIMALS));
    };
  }

  static LeafType of(Meaning meaning, int decimals) {
    ZoneId zone = meaning == Meaning.INSTANT ? ZoneId.systemDefault().normalized() : ZoneOffset.UTC;
    return new LeafType(meaning, decimals, zone, ZoneOffset.UTC);
  }

  /** As format 1 had it. */
  LeafType withLocalText() {
    return new LeafType(meaning, decimals, zone, zone);
  }

  private static LeafType decimal(int precision, int scale) {
    check(scale >= 0 && scale <= MOST_SCALE, "a decimal's scale is out of range");
    return of(precision > MOST_DIGITS ? Meaning.WIDE_DECIMAL : Meaning.DECIMAL, scale);
  }

  private static LeafType whole(SchemaElement leaf, LogicalType logical, int durationDecimals) {
    ConvertedType old = leaf.converted_type;
    if (logical.isSetTIMESTAMP()) {
      var type = logical.getTIMESTAMP();
      return of(type.isAdjustedToUTC ? Meaning.INSTANT : Meaning.DATE_TIME, decimals(type.unit));
    } else if (logical.isSetTIME()) {
      var type = logical.getTIME();
      return of(type.isAdjustedToUTC ? Meaning.UTC_TIME : Meaning.TIME, decimals(type.unit));
    } else if (logical.isSetDATE() || old == ConvertedType.DATE) {
      return of(Meaning.DATE, 0);
    } else if (old == ConvertedType.TIMESTAMP_MILLIS || old == ConvertedType.TIMESTAMP_MICROS) {
      return of(Meaning.DATE_TIME, old == ConvertedType.TIMESTAMP_MILLIS ? 3 : 6);
    } else if (old == ConvertedType.TIME_MILLIS || old == ConvertedType.TIME_MICROS) {
      return of(Meaning.TIME, old == ConvertedType.TIME_MILLIS ? 3 : 6);
    }
    boolean unsigned = logical.isSetINTEGER() && !logical.getINTEGER().isSigned;
    if (unsigned || old == ConvertedType.UINT_32 || old == ConvertedType.UINT_64) {
      return of(leaf.type == Type.INT32 ? Meaning.UINT32 : Meaning.UINT64, 0);
    }
    return of(Meaning.DECIMAL, durationDecimals);
  }

  private static Meaning bytes(SchemaElement leaf, LogicalType logical, boolean hex) {
    ConvertedType old = leaf.converted_type;
    if (logical.isSetFLOAT16()) {
      return Meaning.FLOAT16;
    } else if (logical.isSetUUID()) {
      return Meaning.UUID;
    } else if (old == ConvertedType.INTERVAL) {
      return Meaning.INTERVAL;
    }
    boolean text = logical.isSetSTRING() || logical.isSetENUM() || logical.isSetJSON();
    text |= old == ConvertedType.UTF8 || old == ConvertedType.ENUM || old == ConvertedType.JSON;
    return text ? Meaning.TEXT : hex ? Meaning.HEX : Meaning.BYTES;
  }

  private static int decimals(TimeUnit unit) {
    return unit.isSetMILLIS() ? 3 : unit.isSetMICROS() ? 6 : 9;
  }
}
