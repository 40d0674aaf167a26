package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.ParquetSamples.NOW;
import static dev.lockstep.files.internal.parquet.ParquetSamples.cells;
import static dev.lockstep.files.internal.parquet.ParquetSamples.chunks;
import static dev.lockstep.files.internal.parquet.ParquetSamples.edited;
import static dev.lockstep.files.internal.parquet.ParquetSamples.stored;
import static dev.lockstep.files.internal.parquet.ParquetSamples.tasks;
import static dev.lockstep.files.internal.parquet.ParquetSamples.written;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.apache.parquet.format.CompressionCodec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PagesTest {
  @TempDir Path folder;

  private static void assertIsReadAsDuckDbReadsIt(Path file) throws SQLException {
    List<Chunk> chunks = chunks(file);
    List<List<String>> expected = ParquetSamples.byDuckDb(file);
    for (int i = 0; i < expected.size(); i++) {
      assertThat(ParquetSamples.texts(cells(chunks, i)))
          .as("column %d", i)
          .isEqualTo(expected.get(i));
    }
  }

  @ParameterizedTest
  @CsvSource({"uncompressed,V2", "snappy,V1", "gzip,V2", "zstd,V1", "brotli,V1", "lz4_raw,V2"})
  void everyCodecAndEncodingGivesWhatDuckDbReads(String codec, String version) throws SQLException {
    String query =
        """
        SELECT hash(i) a, (i * i * (1 - i % 2 * 2))::INT b, nullif(i % 9, 3) / 7 c, (i / 3)::FLOAT d,
          if(i % 5 = 0, NULL, 'é' || i) e, 'k' || i % 13 f, i % 3 = 0 g, (i / 8)::DECIMAL(12, 3) h,
          (i::HUGEINT * -12345678901234567)::DECIMAL(38, 4) j, if(i % 4 = 0, NULL, range(i % 7)) k,
          (i % 3)::UBIGINT * 9000000000000000000 m
        FROM (SELECT range i FROM range(2500))
        """;
    String options = ", ROW_GROUP_SIZE 2048, COMPRESSION " + codec + ", PARQUET_VERSION " + version;
    assertIsReadAsDuckDbReadsIt(written(folder, query, options));
  }

  @ParameterizedTest
  @ValueSource(strings = {"arrow-fallback", "arrow-checksums", "arrow-v2"})
  void arrowsPagesGiveWhatDuckDbReads(String name) throws SQLException {
    assertIsReadAsDuckDbReadsIt(stored(name));
  }

  @Test
  void chunksOfOneRowGroupMayBeMadeInAnyOrderOnAnyThreads() throws SQLException {
    Path file =
        written(folder, "SELECT range i, 'k' || i % 7 k, range(i % 5) l FROM range(20000)", "");
    try (TableReader reader = new ParquetReader(file, NOW, List.of())) {
      List<Supplier<Chunk>> tasks = new ArrayList<>(tasks(reader, List.of("l", "k", "i", "i")));
      Collections.reverse(tasks);
      List<Chunk> chunks = tasks.parallelStream().map(Supplier::get).toList();

      assertThat(chunks).hasSizeGreaterThan(3);
      assertThat(chunks.stream().mapToInt(Chunk::rows).sum()).isEqualTo(20_000);
      assertThat(reader.progress()).isEqualTo(1);
      for (Chunk chunk : chunks) {
        assertThat(chunk.column(1).dictionary()).isSameAs(chunks.get(0).column(1).dictionary());
        assertThat(chunk.column(2).dictionary().size()).isZero();
        for (int row = 0; row < chunk.rows(); row += 97) {
          long i = chunk.column(3).bits(row);
          assertThat(chunk.places().of(row)).isEqualTo(file + ": row " + (i + 1));
          assertThat(chunk.column(1).cell(row)).isEqualTo("k" + i % 7);
          assertThat(Cells.elements(chunk.column(0).cell(row))).hasSize((int) (i % 5));
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"list_resize([1], 2000, 7)::UTINYINT[]", "repeat('x', 30000) || range"})
  void largeCellsMakeShortChunks(String cell) throws SQLException {

    List<Chunk> chunks = chunks(written(folder, "SELECT " + cell + " FROM range(600)", ""));
    assertThat(chunks).hasSize(3).allMatch(chunk -> chunk.rows() < 300);
  }

  @Test
  void aFileWithNoRowsHasItsColumnsAndNoChunks() throws SQLException, IOException {
    Path none = written(folder, "SELECT 1 a, 'x' b WHERE false", "");
    Path empty =
        edited(stored("arrow-v2"), folder, footer -> footer.row_groups.get(0).setNum_rows(0));
    assertThat(chunks(none)).isEmpty();
    assertThat(chunks(empty)).isEmpty();
    try (TableReader reader = new ParquetReader(none, NOW, List.of())) {
      assertThat(reader.inputs()).containsExactly("a", "b");
    }
  }

  @Test
  void rowsAreCountedWithNoColumnSelected() {
    try (TableReader reader = new ParquetReader(stored("arrow-checksums"), NOW, List.of())) {
      assertThat(tasks(reader, List.of())).map(task -> task.get().rows()).containsExactly(200, 100);
    }
  }

  @Test
  void lz4IsAlsoReadWithoutHadoopsFrames() throws SQLException, IOException {
    Path raw = written(folder, "SELECT range a FROM range(100)", ", COMPRESSION lz4_raw");
    Path file =
        edited(
            raw,
            folder,
            footer ->
                footer.row_groups.get(0).columns.get(0).meta_data.setCodec(CompressionCodec.LZ4));
    assertThat(cells(file, NOW, "a")).hasSize(100).isEqualTo(cells(raw, NOW, "a"));
  }
}
