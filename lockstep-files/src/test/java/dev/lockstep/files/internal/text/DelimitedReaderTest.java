package dev.lockstep.files.internal.text;

import static dev.lockstep.files.internal.text.TextTable.options;
import static dev.lockstep.files.internal.text.TextTable.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Values;
import java.io.StringReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class DelimitedReaderTest {
  private static String noise(Random random, int most, String alphabet) {
    return random
        .ints(random.nextInt(most), 0, alphabet.length())
        .mapToObj(i -> alphabet.substring(i, i + 1))
        .collect(Collectors.joining());
  }

  private static ReadOptions named(String... names) {
    return options(List.of(names), null, null, null, 0);
  }

  @Property(seed = "1", tries = 3000)
  void anyTextIsSplitOrRefusedAsFastCsvDoes(@ForAll long seed) {
    Random random = new Random(seed);
    String separator = List.of(",", "\t", "::", "\u0001", "\u00a7").get(random.nextInt(5));
    String text = noise(random, 30, "aaa1\"\" \t\n\r\\:\u00e9,,,").replace(",", separator) + "\n";
    // Without padding, FastCSV takes a CR within quotes and a later LF for one line break.
    text = separator.isBlank() ? text.replace("\r", "\r\n") : text;
    List<String> expected = new ArrayList<>();
    try {
      CsvReader.builder()
          .fieldSeparator(separator)
          .skipEmptyLines(false)
          .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
          .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
          .trimWhitespacesAroundQuotes(!separator.isBlank())
          .ofCsvRecord(new StringReader(text + "END"))
          .forEach(each -> expected.add(each.getStartingLineNumber() + " " + each.getFields()));
      // FastCSV lets an open quote swallow the rest.
      if (!expected.remove(expected.size() - 1).endsWith(" [END]")) {
        expected.add("fault");
      }
    } catch (CsvParseException e) {
      expected.add("fault");
    }
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    TextBlock block =
        new TextBlock(
            new TextFile(Path.of("t"), null),
            Arrays.copyOf(bytes, bytes.length + ByteSearch.SLACK),
            0,
            bytes.length,
            1);
    DelimitedRecords record = new DelimitedRecords(block, new Syntax(separator, false));
    DelimitedRecords skipping = new DelimitedRecords(block, new Syntax(separator, false));
    List<String> found = new ArrayList<>();
    try {
      while (record.position() < bytes.length) {
        if (!record.next()) {
          throw record.neverClosed();
        }
        assertThat(skipping.skip()).isTrue();
        assertThat(skipping.position()).isEqualTo(record.position());
        assertThat(skipping.nextLine()).isEqualTo(record.nextLine());
        found.add(
            record.line()
                + " "
                + IntStream.range(0, record.size()).mapToObj(record::text).toList());
      }
    } catch (BadInputException e) {
      found.add("fault");
    }
    assertThat(found).as(text).isEqualTo(expected);
  }

  @Property(seed = "1", tries = 3)
  void aFileOfManyBlocksGivesBackEveryCellAndItsLine(@ForAll long seed) {
    Random random = new Random(seed);
    for (String newline : List.of("\n", "\r\n", "\r")) {
      StringBuilder text = new StringBuilder("a,b,y" + newline);
      List<List<String>> rows = new ArrayList<>();
      List<Long> lines = new ArrayList<>();
      for (long line = 2; rows.size() < 6000; line++) {
        if (random.nextInt(20) > 0) {
          String quoted = noise(random, 14, "ab,\"\n\u20ac");
          List<String> row =
              List.of(noise(random, 6, "-.00129"), quoted, noise(random, 26, "000000123456789.9"));
          rows.add(row);
          lines.add(line);
          line += quoted.chars().filter(c -> c == '\n').count();
          text.append(row.get(0) + ",\"" + quoted.replace("\"", "\"\"") + "\"," + row.get(2));
        }
        text.append(newline);
      }
      TextTable table =
          read(text.toString(), options(List.of(), null, '.', null, 0), "a", "b", "y");
      assertThat(table.texts()).isEqualTo(rows);
      assertThat(table.lines()).isEqualTo(lines);
    }
  }

  @Property(seed = "1", tries = 5000)
  void aPlainDecimalIsWhatBigDecimalWouldWrite(@ForAll long seed) {
    Random random = new Random(seed);
    String text = noise(random, 2, "-") + noise(random, 11, "000123456789..-/:\u00e9");
    byte[] bytes = (text + ",1234567").getBytes(StandardCharsets.UTF_8);
    PlainDecimal decimal = new PlainDecimal();
    boolean plain =
        text.matches("-?\\d+(\\.\\d+)?") && new BigDecimal(text).toPlainString().equals(text);
    if (!text.isEmpty()) {
      assertThat(decimal.read(Arrays.copyOf(bytes, 64), 0, bytes.length - 8))
          .as(text)
          .isEqualTo(plain);
    }
    if (plain) {
      assertThat(BigDecimal.valueOf(decimal.digits(), Values.scaleOf(decimal.code())))
          .isEqualTo(new BigDecimal(text));
    }
  }

  @Test
  void plainDecimalsAreNumbersAndEachOtherTextIsKeptOnce() {
    Values column =
        read("y\n-1.50\n\"7\"\n0.000123456789012345678\na long text\n007\na long text\n007\n", "y")
            .chunks()
            .get(0)
            .column(0);
    assertThat(IntStream.range(0, 7).map(column::code))
        .containsExactly(Values.written(2), Values.written(0), Values.written(21), 0, 1, 0, 1);
    assertThat(column.bits(0)).isEqualTo(-150);
  }

  @Test
  void aChunkOfShortRowsIsBoundedInCells() {
    String header =
        IntStream.range(0, 999).mapToObj(i -> "c" + i + ",").collect(Collectors.joining());
    TextTable table = read(header + "y\n" + ",\n".repeat(5000), "y");
    assertThat(table.rows()).hasSize(5000);
    assertThat(table.chunks()).allMatch(each -> 1000 * each.rows() <= 2 * TableReader.CHUNK_CELLS);
  }

  @Test
  void aRowOfEmptyCellsIsARowAndABlankLineIsNot() {
    String text = "x,z\n,\n1,1\n\n \n,\n\"\",\"\"\n2,2\n,\n\n";
    assertThat(read(text, "x", "z").rows()).containsExactly("|", "1|1", "|", "|", "2|2", "|");
    assertThat(read("x\tz\n\t\n1\t1", "x", "z").rows()).containsExactly("|", "1|1");
    assertThat(read(text, TextTable.FORMAT_1, "x", "z").rows()).containsExactly("1|1", "2|2");
  }

  @Test
  void inOneColumnABlankLineIsAMissingValueUnlessOnlyBlankLinesFollow() {
    assertThat(read("x\n\n1\n\n2\n\"\"\n\n\n", "x").rows()).containsExactly("", "1", "", "2", "");
    assertThat(read("x\r\n" + "1\r\n\r\n".repeat(50_000), "x").rows()).hasSize(99_999);
  }

  @Test
  void theFirstRowsOfAFileWithNoHeaderMayBeNearlyEmpty() {
    assertThat(read(",,\n1,,\n,b,\n2,c,3\n", named("x", "z", "y"), "x", "z").rows())
        .containsExactly("|", "1|", "|b", "2|c");
    assertThat(read("Sales,,\n,,\n2,c,3\n", named("x", "z", "y"), "x", "z").rows())
        .containsExactly("2|c");
  }

  @Test
  void aRepeatedHeaderIsSkippedAndCounted() {
    String text = "x,y\n1,2\nx,y\n3,4\n\ufeff\"x\",\"y\"\r\n5,y\n";
    TextTable table = read(text, "x", "y");
    assertThat(table.rows()).containsExactly("1|2", "3|4", "5|y");
    assertThat(table.findings().remarks())
        .map(Notice::line)
        .singleElement()
        .asString()
        .endsWith(":3: skipped 2 repeated headers");
    assertThat(read(text, TextTable.FORMAT_1, "x", "y").rows()).hasSize(5);
    assertThat(read("0,1\n0,1\n", "0", "1").rows()).containsExactly("0|1");
    assertThatThrownBy(() -> read("a,b,y\n1,2,3\nb,a,y\n2,1,3\n", "y"))
        .hasMessageContaining(":3: the header is repeated with its columns in another order");
  }

  @Test
  void aSeparatorMayHaveSeveralCharacters() {
    assertThat(read("1::Alien: 3::5\n2::Up::4\n", named("id", "title", "y"), "title", "y").rows())
        .containsExactly("Alien: 3|5", "Up|4");
    assertThat(read("x::y\n" + "1::2\n".repeat(3000) + "a: b::3\n", "x").rows()).endsWith("a: b");
    assertThat(
            read("x~|~y\na~b~|~\"~|~\"\n", options(List.of(), "~|~", null, null, 0), "x", "y")
                .texts())
        .containsExactly(List.of("a~b", "~|~"));
  }

  @Test
  void rowNamesOfRAndPandasAreNoInput() {
    for (String text :
        List.of(
            "\"x\" \"y\"\n\"1\" \"a b\" 2\n\"2\" \"\" NA\n",
            "\"x\",\"y\"\n\"1\",\"a b\",2\n\"2\",\"\",NA\n",
            "x\ty\nu\ta b\t2\nv\t\tNA\n",
            "\"\",\"x\",\"y\"\n\"1\",\"a b\",2\n\"2\",\"\",NA\n",
            "Unnamed: 0,x,y\n0,a b,2\n1,,NA\n")) {
      TextTable table = read(text, "x", "y");
      assertThat(table.inputs()).as(text).containsExactly("x", "y");
      assertThat(table.rows()).as(text).containsExactly("a b|2", "|NA");
      assertThat(table.findings().remarks())
          .map(Notice::line)
          .singleElement()
          .asString()
          .contains("column 1");
    }
    assertThat(read("name\nAnn Lee\nBo Li\n", "name").rows()).containsExactly("Ann Lee", "Bo Li");
    assertThatThrownBy(() -> read("x,y\n1,5,0\n2,5,1\n", "y")).hasMessageContaining("3 fields");
  }

  @Test
  void backslashesEscapeInAFileThatCannotBeReadOtherwise() {
    String early = "x,y\n\"C:\\\\,\",0\n" + "plain,1\n".repeat(50_000);
    List<List<String>> values =
        List.of(
            List.of("\"say \\\"hi\\\"\"", "say \"hi\""),
            List.of("\"5\\\"\"", "5\""),
            List.of("\"a\\\",b\"", "a\",b"));
    for (List<String> value : values) {
      assertThat(read(early + value.get(0) + ",2\n", "x").rows())
          .startsWith("C:\\,")
          .endsWith(value.get(1));
      assertThat(read(value.get(0) + ",2\n", named("x", "y"), "x").rows())
          .containsExactly(value.get(1));
    }
    assertThat(read("x,y\n\"C:\\\",0\n\"\\\\host\\\"\"a\",1\n", "x").rows())
        .containsExactly("C:\\", "\\\\host\\\"a");
  }

  @Test
  void aHeaderAloneIsATableWithNoRows() {
    for (String text : List.of("x,y", "x;y\r\n\r\n", "\"x\" \"y\"\n")) {
      TextTable table = read(text, "y");
      assertThat(table.inputs()).containsExactly("x", "y");
      assertThat(table.rows()).isEmpty();
    }
  }

  @Test
  void skippedLinesAreCountedHoweverLongOrOdd() {
    String text = "\"\r\n\r\n" + "z".repeat(5 << 20) + "\r\nx,y\r\n1,2\r\n";
    assertThat(read(text, options(List.of(), null, null, null, 3), "y").lines())
        .containsExactly(5L);
  }

  @Test
  void theLimitsCountCharacters() {
    String longest = "\u20ac".repeat(TextFile.MAX_FIELD);
    assertThat(read("x,y\n" + longest + "," + longest + "\n", "y").rows().get(0).equals(longest))
        .isTrue();
    assertThatThrownBy(() -> read("x,y\n1,2\n3,a" + longest + "\n", "y"))
        .hasMessageContaining(":3: past the limits");
  }

  @Test
  void ofTwoFaultsTheEarlierIsReported() {
    assertThatThrownBy(() -> read("x,y\n1,2\n3\n\"a\"b,4\n", "y"))
        .hasMessageContaining(":3: the row has 1 field");
    assertThatThrownBy(() -> read("x,y\n1,2\n\"a\"b,4\n3\n", "y"))
        .hasMessageContaining(":3: text follows a closing quote");
  }
}
