package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.ParquetSamples.NOW;
import static dev.lockstep.files.internal.parquet.ParquetSamples.cells;
import static dev.lockstep.files.internal.parquet.ParquetSamples.chunks;
import static dev.lockstep.files.internal.parquet.ParquetSamples.edited;
import static dev.lockstep.files.internal.parquet.ParquetSamples.shown;
import static dev.lockstep.files.internal.parquet.ParquetSamples.stored;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnCryptoMetaData;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.EncryptionWithFooterKey;
import org.apache.parquet.format.FieldRepetitionType;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Type;
import org.apache.parquet.format.Util;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DamageTest {
  private static final byte[] MAGIC = "PAR1".getBytes(StandardCharsets.US_ASCII);

  @TempDir Path folder;

  private static void assertRefused(Path file, String... parts) {
    assertThatThrownBy(() -> chunks(file))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith(file.toString())
        .hasMessageContainingAll(parts);
  }

  private Path replaced(Path file, String old, String other) throws IOException {
    String text = Files.readString(file, StandardCharsets.ISO_8859_1);
    assertThat(text).contains(old);
    return Files.writeString(
        folder.resolve("replaced.parquet"), text.replace(old, other), StandardCharsets.ISO_8859_1);
  }

  /** One row of one column of integers, in one page that claims this much. */
  private Path onePage(
      FieldRepetitionType repetition, int values, int size, CompressionCodec codec, String hex)
      throws IOException {
    byte[] data = HexFormat.of().parseHex(hex);
    ByteArrayOutputStream pages = new ByteArrayOutputStream();
    pages.write(MAGIC);
    Util.writePageHeader(
        new PageHeader(PageType.DATA_PAGE, size, data.length)
            .setData_page_header(
                new DataPageHeader(values, Encoding.PLAIN, Encoding.RLE, Encoding.RLE)),
        pages);
    pages.write(data);
    ColumnMetaData chunk =
        new ColumnMetaData(Type.INT32, List.of(), List.of("a"), codec, values, 9, 9, MAGIC.length);
    List<SchemaElement> schema =
        List.of(
            new SchemaElement("root").setNum_children(1),
            new SchemaElement("a").setType(Type.INT32).setRepetition_type(repetition));
    RowGroup group = new RowGroup(List.of(new ColumnChunk(0).setMeta_data(chunk)), 9, 1);
    ByteArrayOutputStream footer = new ByteArrayOutputStream();
    Util.writeFileMetaData(new FileMetaData(1, schema, 1, List.of(group)), footer);
    return ParquetSamples.framed(folder, pages.toByteArray(), footer.toByteArray());
  }

  @ParameterizedTest
  @ValueSource(strings = {"arrow-types", "arrow-fallback", "arrow-v2", "spark-lz4", "spark-legacy"})
  void aFileWithChangedBytesIsReadOrRefusedByName(String name) throws IOException {
    byte[] sound = Files.readAllBytes(stored(name));
    Path file = folder.resolve("changed.parquet");
    Random random = new Random(1);
    int refused = 0;
    for (int trial = 0; trial < 200; trial++) {
      byte[] bytes = sound.clone();
      int at = random.nextInt(bytes.length - 4);
      if (trial % 3 == 0) {
        Arrays.fill(bytes, at, at + 4, (byte) -1);
      } else {
        bytes[at] = (byte) random.nextInt();
      }
      Files.write(file, bytes);
      try {
        chunks(file);
      } catch (BadInputException e) {
        assertThat(e).hasMessageStartingWith(file.toString());
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(20);
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 7, 12, 5000})
  void aFileThatWasCutShortIsRefused(int length) throws IOException {
    byte[] start = Arrays.copyOf(Files.readAllBytes(stored("arrow-v2")), length);
    assertRefused(Files.write(folder.resolve("cut.parquet"), start), "cut short");
  }

  @Test
  void aPageThatFailsItsChecksumIsRefused() throws IOException {
    assertRefused(
        replaced(stored("arrow-checksums"), "word0", "ward0"),
        "row 1, column \"word\"",
        "checksum");
  }

  @ParameterizedTest
  @CsvSource({"word2#, 5", "word140, 281"})
  void textThatIsNotUtf8IsRefusedWithItsRow(String word, int row) throws IOException {
    String old = word.replace('#', '\5');
    Path file = replaced(stored("arrow-fallback"), old, old.replace('o', 'é'));
    assertRefused(file, ": row " + row + ", column \"word\": its text is not UTF-8");
  }

  @Test
  void anEncryptedFileOrColumnIsCalledSo() throws IOException {
    assertRefused(replaced(stored("arrow-v2"), "PAR1", "PARE"), "it is encrypted");
    ColumnCryptoMetaData key =
        ColumnCryptoMetaData.ENCRYPTION_WITH_FOOTER_KEY(new EncryptionWithFooterKey());
    Path file =
        edited(
            stored("arrow-v2"),
            folder,
            footer -> footer.row_groups.get(0).columns.get(1).setCrypto_metadata(key));
    assertRefused(file, "column \"large\": it is encrypted");
    assertThat(cells(file, NOW, "small")).hasSize(300);
  }

  @ParameterizedTest
  @CsvSource({"PAR1####, true", "PAREd###, true", "PARENT;x, false", "PAR1;PAR, false"})
  void textThatStartsLikeParquetIsNotTakenForIt(String head, boolean parquet) {
    byte[] bytes = head.replace('#', '\0').getBytes(StandardCharsets.US_ASCII);
    assertThat(new ParquetFormat().recognises(bytes)).isEqualTo(parquet);
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, 299, 301, Long.MAX_VALUE})
  void aWrongCountOfRowsIsRefused(long rows) throws IOException {
    assertRefused(
        edited(stored("arrow-v2"), folder, footer -> footer.row_groups.get(0).setNum_rows(rows)),
        "damaged");
  }

  @Test
  void aFooterThatClaimsAHugeListOrNestsWithoutEndIsRefused() throws IOException {
    byte[] billions = HexFormat.of().parseHex("150219fcf0ffffff07");
    assertRefused(ParquetSamples.framed(folder, MAGIC, billions), "its footer does not decode");
    byte[] structs = new byte[200_000];
    Arrays.fill(structs, (byte) 0xfc);
    assertRefused(ParquetSamples.framed(folder, MAGIC, structs), "its footer does not decode");
  }

  @Test
  void aSchemaWhoseDottedNamesWouldFillTheHeapIsRefused() throws IOException {
    List<SchemaElement> schema = new ArrayList<>();
    schema.add(new SchemaElement("root").setNum_children(1));
    schema.add(new SchemaElement("s".repeat(1 << 20)).setNum_children(9000));
    schema.addAll(Collections.nCopies(9000, new SchemaElement("a").setType(Type.INT32)));
    assertRefused(
        edited(stored("arrow-v2"), folder, footer -> footer.setSchema(schema)), "names have more");
  }

  @Test
  void aPageThatClaimsToBeHugeIsRefused() throws IOException {
    FieldRepetitionType required = FieldRepetitionType.REQUIRED;
    Path sound = onePage(required, 1, 4, CompressionCodec.SNAPPY, "040c07000000");
    assertThat(shown(sound, NOW, "a")).isEqualTo("7");
    assertRefused(
        onePage(required, 1, Integer.MAX_VALUE, CompressionCodec.SNAPPY, "040c07000000"),
        "row 1, column \"a\"",
        "not of the size");
    assertRefused(
        onePage(required, 1, Integer.MAX_VALUE, CompressionCodec.BROTLI, "00".repeat(200)),
        "a page takes 2047 MB");
  }

  @Test
  void aListOfBillionsInAFewBytesIsRefused() throws IOException {
    String repetitions = "08000000" + "0200" + "feffffff0701";
    String definitions = "06000000" + "feffffff0f00";
    assertRefused(
        onePage(
            FieldRepetitionType.REPEATED,
            1 << 30,
            22,
            CompressionCodec.UNCOMPRESSED,
            repetitions + definitions),
        "row 1, column \"a\"",
        "more than 16777216 values");
  }
}
