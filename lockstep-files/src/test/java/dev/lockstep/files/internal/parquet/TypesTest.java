package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.ParquetSamples.FORMAT_1_MODEL;
import static dev.lockstep.files.internal.parquet.ParquetSamples.NOW;
import static dev.lockstep.files.internal.parquet.ParquetSamples.cells;
import static dev.lockstep.files.internal.parquet.ParquetSamples.edited;
import static dev.lockstep.files.internal.parquet.ParquetSamples.shown;
import static dev.lockstep.files.internal.parquet.ParquetSamples.stored;
import static dev.lockstep.files.internal.parquet.ParquetSamples.written;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.Timestamp;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.List;
import org.apache.parquet.format.SchemaElement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TypesTest {
  private static final Path TYPES = stored("arrow-types");

  @TempDir Path folder;

  /** The texts are those that format 1 gave, and so those that its models hold. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          boolean   | true ; - ; false
          int8      | -1 ; - ; 2
          uint32    | 4294967295 ; - ; 2
          uint64    | 18446744073709551615 ; - ; 2
          float16   | 0.099975586 ; - ; -0.000000059604645
          float     | 0.1 ; - ; Infinity
          decimal   | 1.5 ; - ; -2
          decimal38 | 12345678901234567890.5 ; - ; -20
          decimal50 | 0.5 ; - ; -2.1
          date      | 1970-01-01 ; 0222-09-04 (BC) ; infinity
          time_ms   | 00:00:00 ; - ; 12:34:56.12
          time_ns   | 00:00:00.000000001 ; - ; 24:00:00
          clock_ms  | 1970-01-01 00:00:00 ; - ; 1969-12-31 23:59:58.5
          clock_ns  | 1970-01-01 00:00:00 ; - ; 2023-11-14 22:13:20.123456789
          uuid      | 80000000-0000-0000-0000-000000000009 ; - ; -
          json      | {"a": 1} ; - ; 3
          nothing   | - ; - ; -
          map       | {b=1, a=null} ; {} ; -
          ids       | [1, 2] ; [1152921504606846977] ; [3, null]
          floats    | [0.1, 2.0] ; [] ; -
          prices    | [1.10] ; [] ; -
          pixels    | [[1], [255]] ; [[]] ; [null]
          words     | [a b, c] ; [] ; [null]
          clocks    | [2020-01-02 12:04:00.0, 2020-01-02 12:04:00.0006] ; [] ; -
          orders    | [{a=1, b=x}, null] ; [] ; -
          user      | {age=1, home={town=x y, since=2020-01-02 12:04:00.0}} ; {age=null, home=null} ; -
          """)
  void aCellHasTheTextThatSavedModelsKnowItBy(String column, String texts) {
    assertThat(shown(TYPES, NOW, column)).isEqualTo(texts);
    assertThat(shown(TYPES, FORMAT_1_MODEL, column)).isEqualTo(texts);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          INTERVAL '14 months 3 days 4 hours 5 ms' | 1 year 2 months 3 days 04:00:00.005
          INTERVAL '1 day'                         | 1 day
          INTERVAL '0 s'                           | 00:00:00
          TIMETZ '01:02:03+02'                     | 23:02:03+00
          'a'::ENUM('a', 'b')                      | a
          """)
  void soHaveTheTypesThatArrowLacks(String value, String text) throws SQLException {
    assertThat(shown(written(folder, "SELECT " + value + " a", ""), NOW, "a")).isEqualTo(text);
  }

  @ParameterizedTest
  @ValueSource(strings = {"instant_ms", "instant_us", "instant_ns"})
  void anInstantOfAnyUnitIsOne(String column) {
    assertThat(cells(TYPES, NOW, column).get(0))
        .isInstanceOfSatisfying(
            Timestamp.class, time -> assertThat(time.instant()).isEqualTo(Instant.EPOCH));
  }

  @Test
  void clockTimesAreNoInstants() {
    Object clock = cells(TYPES, NOW, "clock_ns").get(2);
    assertThat(Dates.instant(clock, Dates.Order.UNKNOWN)).isNull();
    assertThat(Dates.read(clock, Dates.Order.UNKNOWN))
        .isEqualTo(LocalDateTime.parse("2023-11-14T22:13:20"));
    assertThat(Dates.timeOfDay(cells(TYPES, NOW, "time_ms").get(2)))
        .isEqualTo(LocalTime.of(12, 34, 56));
  }

  @Test
  void durationsAreSecondsWhateverTheirUnit() {
    assertThat(shown(TYPES, NOW, "duration_ms"))
        .isEqualTo(shown(TYPES, NOW, "duration_ns"))
        .isEqualTo("1.5 ; - ; -0.003");
    assertThat(shown(TYPES, FORMAT_1_MODEL, "duration_ms")).isEqualTo("1500 ; - ; -3");
  }

  @Test
  void byteStringsAreTextWhereTheyCanBe() {
    assertThat(shown(TYPES, NOW, "bytes")).isEqualTo("é ; ff00 ; 01");
    assertThat(shown(TYPES, FORMAT_1_MODEL, "bytes")).isEqualTo("c3a9 ; ff00 ; 01");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ids", "floats", "prices"})
  void aListOfNumbersHasNoBoxes(String column) {
    assertThat(cells(TYPES, NOW, column).get(0)).isInstanceOf(NumberList.class);
  }

  @Test
  void onlyListsOfUnsignedBytesHoldBytes() {
    try (TableReader reader = new ParquetReader(TYPES, NOW, List.of())) {
      assertThat(reader.names())
          .filteredOn(name -> reader.holdsBytes(reader.names().indexOf(name)))
          .containsExactly("pixels");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark-lz4", "spark-legacy"})
  void sparksVectorsListsAndVariantsAreReadInBothItsLayouts(String name) {
    Path file = stored(name);
    assertThat(shown(file, NOW, "features"))
        .isEqualTo("[1.0, 0.0, 2.5] ; [0.0, 4.0, 0.0] ; - ; [0.0, 0.0, 0.0]");
    assertThat(shown(file, NOW, "ids")).isEqualTo("[] ; [0] ; [0, 1] ; [0, 1, 2]");
    assertThat(shown(file, NOW, "tags")).startsWith("{k=0} ; {k=1}");
    assertThat(shown(file, NOW, "nested")).startsWith("[[0], [7, 8]] ; [[1], [7, 8]]");
    assertThat(shown(file, NOW, "items")).startsWith("[{n=0}] ; [{n=1}]");
    String objects = "{a=[x, 2.5, null], n={t=true}, z=1} ; {rare=1.0E30, z=text} ; ";
    assertThat(shown(file, NOW, "loose")).isEqualTo(objects + "7 ; -");
    assertThat(shown(file, NOW, "shredded")).isEqualTo(objects + "{} ; {}");
  }

  @Test
  void aShreddedVariantNeedsNoAnnotation() throws SQLException {
    String query = "SELECT {'metadata': unhex('010000'), 'value': NULL::BLOB, 'typed_value': 7} a";
    assertThat(shown(written(folder, query, ""), NOW, "a")).isEqualTo("7");
  }

  @Test
  void aFormat1ModelKnowsSparksCellsAsItDid() {
    assertThat(shown(stored("spark-lz4"), FORMAT_1_MODEL, "features"))
        .contains("; {type=0, size=3, indices=[1], values=[4.0]} ;");
    assertThat(shown(stored("spark-legacy"), FORMAT_1_MODEL, "items")).startsWith("[0] ; [1]");
  }

  @Test
  void aRepeatedFieldIsAList() throws IOException {
    Path file =
        edited(
            stored("spark-legacy"),
            folder,
            footer -> {
              SchemaElement list =
                  footer.schema.stream().filter(each -> each.name.equals("values")).findAny().get();
              list.unsetConverted_type();
              list.unsetLogicalType();
            });
    assertThat(shown(file, NOW, "features.values.array"))
        .isEqualTo("[1.0, 0.0, 2.5] ; [4.0] ; - ; []");
  }
}
