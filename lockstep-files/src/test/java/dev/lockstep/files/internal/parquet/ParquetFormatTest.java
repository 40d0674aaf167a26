package dev.lockstep.files.internal.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.files.internal.TableCells;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ParquetFormatTest {
  private static final String TOKYO = ", \"zone\": \"Asia/Tokyo\"";

  /** Spark wrote it with its defaults: one timestamp, the first instant of 1970. */
  private static final Path INT96 = Path.of("src/test/resources/parquet/int96.parquet");

  private static Object cell(Path file, int column) {
    try (TableReader reader = new ParquetFormat().open(file, TableCells.PLAIN, List.of())) {
      reader.select(new int[] {column});
      return reader.next().get().column(0).cell(0);
    }
  }

  private static byte[] encoded(String zone, Object cell) {
    String json =
        "{\"name\": \"t\", \"type\": \"date\", \"mean\": 0, \"deviation\": 1e5" + zone + "}";
    Column saved = ColumnType.fromJson(Setting.root(Json.parse(json), path -> path));
    Column loaded = ColumnType.fromJson(Setting.root(saved.toJson(), path -> path));
    Chunk row = new Chunk(1, List.of(Values.repeating(cell, 1)), RowLocations.named(""));
    return EncodedRows.of(new BatchLayout(new Features(List.of(loaded)), null), List.of(row))
        .pack()
        .array();
  }

  @Test
  void instantsAreReadInTheModelsZoneAndClockTimesAsTheyAre(@TempDir Path folder)
      throws SQLException {
    Path file = folder.resolve("times.parquet");
    try (Connection connection = DuckDb.connect();
        Statement statement = connection.createStatement()) {
      statement.execute(
          "COPY (SELECT TIMESTAMPTZ '1970-01-01 00:00:00+00' a, TIMESTAMP '1970-01-01 09:00:00' b) TO '"
              + file
              + "'");
    }
    for (Object cell : new Object[] {cell(file, 0), cell(file, 1), cell(INT96, 0)}) {
      assertThat(encoded(TOKYO, cell)).as("%s", cell).isEqualTo(encoded(TOKYO, "1970-01-01 09:00"));
    }
  }

  @Test
  void aModelWithNoWordOnZonesTakesTimesAsTheyAreWritten() {
    assertThat(cell(INT96, 0)).hasToString("1970-01-01 00:00:00");
    assertThat(encoded("", cell(INT96, 0)))
        .isEqualTo(encoded("", "1970-01-01 00:00"))
        .isEqualTo(encoded("", "1970-01-01 00:00+09:00"));
  }
}
