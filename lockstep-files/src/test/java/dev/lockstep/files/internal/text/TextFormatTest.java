package dev.lockstep.files.internal.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.files.internal.TableCells;
import dev.lockstep.model.internal.cells.Cells;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class TextFormatTest {
  private static List<List<Object>> read(byte[] bytes, String... columns) throws IOException {
    Path file = Files.write(Files.createTempFile("table", ".data"), bytes);
    try {
      return TableCells.read(file, TableCells.PLAIN, columns);
    } finally {
      Files.delete(file);
    }
  }

  private static List<List<Object>> read(String text, String... columns) throws IOException {
    return read(text.getBytes(StandardCharsets.UTF_8), columns);
  }

  @Property(seed = "1")
  void anyTextSurvivesAnyDialect(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    String separator = List.of(",", ";", "\t", "|").get(random.nextInt(4));
    String newline = List.of("\n", "\r\n", "\r").get(random.nextInt(3));
    String padding = separator.repeat(random.nextInt(3));
    List<List<String>> rows =
        Stream.generate(
                () ->
                    Stream.generate(
                            () ->
                                "x"
                                    + random
                                        .ints(random.nextInt(6), 0, 11)
                                        .mapToObj(
                                            i -> "a1,;|\t\"\n \u00e9\u20ac".substring(i, i + 1))
                                        .collect(Collectors.joining())
                                    + "x")
                        .limit(3)
                        .toList())
            .limit(1 + random.nextInt(20))
            .toList();
    StringBuilder text =
        new StringBuilder(
            random.nextBoolean() ? "Report, part 1" + padding + newline + newline : "");
    text.append(String.join(separator, "a.b", "c [d]", "y")).append(padding);
    for (List<String> row : rows) {
      text.append(newline).append(random.nextInt(9) == 0 ? newline : "");
      text.append(
              row.stream()
                  .map(cell -> '"' + cell.replace("\"", "\"\"") + '"')
                  .collect(Collectors.joining(separator)))
          .append(padding);
    }
    String encoding = List.of("UTF-8", "UTF-16BE", "UTF-16LE", "UTF-32LE").get(random.nextInt(4));
    text.insert(0, encoding.equals("UTF-8") && random.nextBoolean() ? "" : "\ufeff");
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = random.nextBoolean() ? new GZIPOutputStream(bytes) : bytes) {
      out.write(text.toString().getBytes(Charset.forName(encoding)));
    }
    assertThat(read(bytes.toByteArray(), "a.b", "c [d]", "y")).as(text.toString()).isEqualTo(rows);
  }

  @Property(seed = "1")
  void aNumberIsTheSameInEveryLocale(
      @ForAll @IntRange(min = -99_999_999, max = 99_999_999) int cents) throws IOException {
    for (Locale locale :
        List.of(Locale.US, Locale.GERMANY, Locale.FRANCE, Locale.forLanguageTag("de-CH"))) {
      String text = String.format(locale, "x;y\n%,.2f;%,d\n", cents / 100.0, cents);
      assertThat(read(text, "x", "y").get(0).stream().map(Cells::number))
          .as(text)
          .containsExactly(Cells.number(cents / 100.0), (double) cents);
    }
  }

  @Property(seed = "1")
  void noiseIsReadOrRefusedAsBadInput(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    String noise =
        random
            .ints(random.nextInt(40), 0, 14)
            .mapToObj(i -> "y1.,,;\"\n\n{}[: ".substring(i, i + 1))
            .collect(Collectors.joining());
    try {
      assertThat(read((random.nextBoolean() ? "{\"y\":1}\n" : "x,y\n") + noise, "y"))
          .allMatch(row -> row.size() == 1);
    } catch (BadInputException e) {
      assertThat(e).hasMessageContaining("table");
    }
  }

  @Test
  void signsOfMoneyAndAccountingAreUnderstood() throws IOException {
    assertThat(
            read("y\n(2.5)\n3-\n$4\n50%\n\u22121\n", "y").stream()
                .map(row -> Cells.number(row.get(0))))
        .containsExactly(-2.5, -3.0, 4.0, 0.5, -1.0);
    assertThat(Cells.key(read("e\u0301\na\u0301", "\u00e9").get(0).get(0))).isEqualTo("\u00e1");
  }

  @Test
  void runsOfSpacesAndPaddedQuotesSeparateFields() throws IOException {
    assertThat(read("x   y\n 1\t\"a b\"\n22  c\n", "x", "y"))
        .containsExactly(List.of("1", "a b"), List.of("22", "c"));
    assertThat(read("x , y\n1, \"a, b\" \n", "y")).containsExactly(List.of("a, b"));
  }

  @Test
  void jsonKeepsItsNumbersTextAndFindsALateKey() throws IOException {
    assertThat(
            read(
                "{\"y\": 12345678901234567890}\n\n{\"y\": 1.10, \"u\": {\"tags\": [\"a\"]}}\n",
                "y",
                "u.tags"))
        .containsExactly(
            Arrays.asList("12345678901234567890", null), List.of("1.10", List.of("a")));
  }

  @Test
  void faultsAreNamedByTheirLine() {
    assertThatThrownBy(() -> read("x,y\n\"a\nb\",1\n\n2\n3,4\n", "y"))
        .hasMessageContainingAll(":5: the row has 1 field, but the header has 2", "\"y\"");
    assertThatThrownBy(() -> read("x,y\n1,2\n3,\"4\n5,6\n", "y"))
        .hasMessageContaining(":3, field 2: a quote is opened and never closed");
    assertThatThrownBy(() -> read("x,y\n1,2\n3," + "z".repeat(2 << 20), "y"))
        .hasMessageContainingAll(":3: ", "1048576 characters a field");
    assertThatThrownBy(() -> read("{\"y\": 1}\n{\"y\": 2\n", "y"))
        .hasMessageContaining(":2: not valid JSON");
    assertThatThrownBy(() -> read("y" + ",x".repeat(10_000), "y"))
        .hasMessageContaining("10001 columns, and the limit is 10000");
    assertThatThrownBy(() -> read("y,x,y\n1,2,3", "y"))
        .hasMessageContaining("two columns named \"y\"");
    assertThatThrownBy(() -> read("1,2\n3,4\n", "y")).hasMessageContaining("data.names");
    assertThatThrownBy(() -> read("PK\u0003\u0004", "y")).hasMessageContaining("workbook");
  }
}
