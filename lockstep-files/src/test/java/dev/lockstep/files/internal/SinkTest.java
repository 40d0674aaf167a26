package dev.lockstep.files.internal;

import static org.assertj.core.api.Assertions.assertThat;

import de.siegmar.fastcsv.writer.CsvWriter;
import de.siegmar.fastcsv.writer.LineDelimiter;
import dev.lockstep.files.internal.text.TextCodec;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SinkTest {
  @TempDir Path folder;

  /** Each row is a chunk, and the chunks are prepared last to first. */
  private Path write(String name, boolean raw, List<List<Object>> rows) {
    Map<String, Class<?>> columns = new LinkedHashMap<>();
    columns.put("id", String.class);
    columns.put("class", Long.class);
    columns.put("p", Double.class);
    Path file = folder.resolve(name);
    try (TableFormat.Sink sink =
        TableFormat.first(format -> format.writes(name)).create(file, name, columns, raw)) {
      Runnable[] appends = new Runnable[rows.size()];
      for (int i = rows.size() - 1; i >= 0; i--) {
        List<ValuesBuilder> cells = Stream.generate(() -> new ValuesBuilder(1)).limit(3).toList();
        for (int column = 0; column < 3; column++) {
          cells.get(column).add(rows.get(i).get(column));
        }
        appends[i] =
            sink.prepare(
                new Chunk(
                    1,
                    cells.stream().map(ValuesBuilder::build).toList(),
                    new RowLocations("", 0, null)));
      }
      Arrays.stream(appends).forEach(Runnable::run);
      sink.finish();
    }
    return file;
  }

  @Test
  void textIsQuotedAsFastCsvQuotesItAndNumbersArePlain() throws IOException {
    Random random = new Random(1);
    List<List<Object>> rows = new ArrayList<>();
    for (int i = 0; i < 2000; i++) {
      String text =
          random
              .ints(random.nextInt(4), 0, 9)
              .mapToObj(at -> "a#=,\"\n\r \u20ac".substring(at, at + 1))
              .collect(Collectors.joining());
      double number = random.nextGaussian() * Math.pow(10, random.nextInt(-12, 12));
      rows.add(List.of(text, random.nextLong(), i % 5 == 0 ? Math.rint(number) : number));
    }
    rows.add(List.of("", 0L, 1e-5));
    StringWriter expected = new StringWriter();
    try (CsvWriter oracle = CsvWriter.builder().lineDelimiter(LineDelimiter.LF).build(expected)) {
      oracle.writeRecord("id", "class", "p");
      rows.forEach(
          row ->
              oracle.writeRecord(
                  (String) row.get(0), Cells.text(row.get(1)), Cells.text(row.get(2))));
    }
    assertThat(Files.readString(write("out.csv", true, rows))).isEqualTo(expected.toString());
  }

  @Test
  void aFormulaIsDisarmedAndANumberIsNot() throws IOException {
    assertThat(
            Files.readString(
                write(
                    "out.csv",
                    false,
                    List.of(List.of("=1", -1L, -0.5), Arrays.asList("-2.5", null, null)))))
        .isEqualTo("id,class,p\n'=1,-1,-0.5\n-2.5,,\n");
  }

  @Test
  void theNameChoosesTheCompression() throws IOException {
    Map<String, TextCodec> kinds =
        Map.of(
            "gz", TextCodec.GZIP,
            "zst", TextCodec.ZSTD,
            "BZ2", TextCodec.BZIP2,
            "xz", TextCodec.XZ);
    for (Map.Entry<String, TextCodec> kind : kinds.entrySet()) {
      Path file = write("out.tsv." + kind.getKey(), false, List.of(List.of("a", 1L, 0.25)));
      assertThat(TextCodec.startingWith(Files.readString(file, StandardCharsets.ISO_8859_1)))
          .isEqualTo(kind.getValue());
      try (InputStream in = kind.getValue().reading(Files.newInputStream(file))) {
        assertThat(in).hasContent("id\tclass\tp\na\t1\t0.25\n");
      }
    }
  }

  @Test
  void parquetKeepsTheTypesAndTheOrder() {
    List<List<Object>> rows = List.of(List.of("=a", 1L, 0.25), Arrays.asList(null, 2L, null));
    assertThat(
            TableCells.read(
                write("out.parquet", false, rows), TableCells.PLAIN, "id", "class", "p"))
        .isEqualTo(rows);
  }
}
