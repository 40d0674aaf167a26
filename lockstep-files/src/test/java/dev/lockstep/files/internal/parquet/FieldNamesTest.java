package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.ParquetSamples.FORMAT_1_MODEL;
import static dev.lockstep.files.internal.parquet.ParquetSamples.FORMAT_1_RUN;
import static dev.lockstep.files.internal.parquet.ParquetSamples.NOW;
import static dev.lockstep.files.internal.parquet.ParquetSamples.edited;
import static dev.lockstep.files.internal.parquet.ParquetSamples.shown;
import static dev.lockstep.files.internal.parquet.ParquetSamples.stored;
import static dev.lockstep.files.internal.parquet.ParquetSamples.tasks;
import static dev.lockstep.files.internal.parquet.ParquetSamples.written;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableReader;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FieldNamesTest {
  @TempDir Path folder;

  private static List<String> inputs(Path file, ReadOptions options, String... asked) {
    try (TableReader reader = new ParquetReader(file, options, List.of(asked))) {
      return reader.inputs();
    }
  }

  @Test
  void aStructsFieldsAreInputsInItsPlace() {
    Path file = stored("arrow-types");
    assertThat(inputs(file, NOW))
        .endsWith("orders", "user.age", "user.home.town", "user.home.since");
    assertThat(shown(file, NOW, "user.age")).isEqualTo("1 ; - ; -");
    assertThat(shown(file, NOW, "user.home.since")).isEqualTo("2020-01-02 12:04:00 ; - ; -");
    assertThat(inputs(file, FORMAT_1_RUN)).endsWith("orders", "user");
  }

  @Test
  void aStructOrAnIndexThatTheJobNamesIsAnInput() {
    assertThat(inputs(stored("arrow-types"), NOW, "user", "user.age"))
        .endsWith("orders", "user", "user.age");
    assertThat(inputs(stored("pandas-index"), NOW, "day")).containsExactly("x", "plan", "day");
  }

  @Test
  void aVectorAndAVariantAreOneInputEach() {
    assertThat(inputs(stored("spark-lz4"), NOW))
        .containsExactly("features", "ids", "tags", "nested", "items", "loose", "shredded");
  }

  @Test
  void pandasIndexCanBeSelectedButIsNoInput() {
    Path file = stored("pandas-index");
    assertThat(inputs(file, NOW)).containsExactly("x", "plan");
    assertThat(shown(file, NOW, "__index_level_1__")).isEqualTo("7 ; 3");
    assertThat(inputs(file, FORMAT_1_RUN)).containsExactly("x", "plan", "day", "__index_level_1__");
  }

  @ParameterizedTest
  @CsvSource({"x plan, 1", "day plan, 0", "x, 0"})
  void leavingOutAnIndexWithANameIsRemarkedOnWhereTheLabelIsRead(String columns, int remarks) {
    List<String> selected = List.of(columns.split(" "));
    try (TableReader reader = new ParquetReader(stored("pandas-index"), NOW, selected)) {
      assertThat(tasks(reader, selected)).map(Supplier::get).hasSize(1);
      assertThat(reader.finish().remarks())
          .hasSize(remarks)
          .allMatch(remark -> remark.message().startsWith("column \"day\" is pandas' index"));
    }
  }

  @Test
  void anIndexThatOutlivedPandasNoteIsNoInputEither() throws SQLException {
    Path file = written(folder, "SELECT 1 __index_level_0__, 2 x, 3 __null_dask_index__", "");
    assertThat(inputs(file, NOW)).containsExactly("x");
  }

  @Test
  void namesThatClashCanAllBeSelectedAsFormat1NamedThem() throws SQLException, IOException {
    List<String> names = List.of("root", "a", "A", "a", "", "s.t", "s", "t");
    Path file =
        edited(
            written(folder, "SELECT 1 a, 2 b, 3 c, 4 d, 5 e, {'t': 6} f", ""),
            folder,
            footer -> {
              for (int i = 0; i < names.size(); i++) {
                footer.schema.get(i).setName(names.get(i));
              }
            });
    assertThat(inputs(file, NOW)).containsExactly("a", "A", "a_2", "s.t", "s.t_1");
    assertThat(inputs(file, FORMAT_1_RUN)).containsExactly("a", "A_1", "a_2", "C3", "s.t", "s");
    assertThat(List.of("a", "A", "A_1", "a_2", "C3", "s.t", "s.t_1"))
        .map(name -> shown(file, FORMAT_1_MODEL, name))
        .containsExactly("1", "2", "2", "3", "4", "5", "6");
  }
}
