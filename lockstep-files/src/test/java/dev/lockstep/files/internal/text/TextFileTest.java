package dev.lockstep.files.internal.text;

import static dev.lockstep.files.internal.TableCells.PLAIN;
import static dev.lockstep.files.internal.text.TextTable.read;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.ReadOptions;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TextFileTest {
  private static byte[] compress(TextCodec kind, String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = kind.writing(bytes)) {
      out.write(text.getBytes(ISO_8859_1));
    }
    return bytes.toByteArray();
  }

  private static ReadOptions encoded(String name) {
    return TextTable.options(List.of(), null, null, Charset.forName(name), 0);
  }

  @Test
  void oneStrayByteIsAnErrorThatNamesItsLine() {
    for (int rows : new int[] {1, 40_000}) {
      for (String row : List.of("1,%s\r\n", "{\"y\": \"%s\"}\n")) {
        byte[] valid =
            (row.formatted("y") + row.formatted("Z\u00fcrich").repeat(rows)).getBytes(UTF_8);
        byte[] bytes = ArrayUtils.addAll(valid, row.formatted("caf\u00e9").getBytes(ISO_8859_1));
        assertThatThrownBy(() -> read(bytes, PLAIN, "y"))
            .isInstanceOf(BadInputException.class)
            .hasCauseInstanceOf(CharacterCodingException.class)
            .hasMessageContainingAll(".data:" + (rows + 2) + ":", "UTF-8", "data.encoding");
      }
    }
  }

  @Test
  void aGivenEncodingIsFollowedUnlessThereIsAByteOrderMark() {
    String text = "y\nZ\u00fcrich\n";
    for (byte[] bytes :
        List.of(
            text.getBytes(ISO_8859_1),
            ("\ufeff" + text).getBytes(UTF_8),
            ("\ufeff" + text).getBytes(UTF_16LE))) {
      assertThat(read(bytes, encoded("cp1252"), "y").rows()).containsExactly("Z\u00fcrich");
    }
    assertThatThrownBy(() -> read("y\na\n\u0081\n".getBytes(ISO_8859_1), encoded("cp1252"), "y"))
        .hasMessageContainingAll(".data:3:", "windows-1252", "data.encoding");
  }

  @Test
  void utf16WithNoMarkMustBeNamed() {
    byte[] bytes = "x,y\n1,2\n".getBytes(UTF_16LE);
    assertThatThrownBy(() -> read(bytes, PLAIN, "y"))
        .hasMessageContainingAll(".data:1", "data.encoding");
    assertThat(read(bytes, encoded("utf-16le"), "y").rows()).containsExactly("2");
  }

  @ParameterizedTest
  @EnumSource(names = {"GZIP", "ZSTD", "BZIP2", "XZ", "LZ4"})
  void allMembersAreReadAndOneCutShortIsAnError(TextCodec kind) throws IOException {
    byte[] first = compress(kind, "x,y\n1,2\n");
    byte[] both = ArrayUtils.addAll(first, compress(kind, "3,4\n"));
    assertThat(read(both, PLAIN, "y").rows()).containsExactly("2", "4");
    for (int length : new int[] {first.length + 5, both.length - 1}) {
      assertThatThrownBy(() -> read(Arrays.copyOf(both, length), PLAIN, "y"))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("cannot read");
    }
  }

  @Test
  void hadoopsDeflateIsRead() throws IOException {
    assertThat(read(compress(TextCodec.DEFLATE, "x,y\n1,2\n"), PLAIN, "y").rows())
        .containsExactly("2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"BZh9", "ORC", "ARROW1", "x^2", "SQLite format 3"})
  void textMayStartLikeABinaryFormat(String name) {
    assertThat(read(name + ",y\n1,2\n", name).rows()).containsExactly("1");
  }

  @Test
  void aFormatThatIsNotReadIsNamed() throws IOException {
    Map<String, byte[]> starts =
        Map.of(
            "Feather", compress(TextCodec.NONE, "ARROW1\0\0\u00ff\u00ff"),
            "ORC", compress(TextCodec.NONE, "ORC\n\6\0"),
            "Avro", compress(TextCodec.NONE, "Obj\1\4\26avro.schema"),
            "RDS", compress(TextCodec.GZIP, "X\n\0\0\0\3"),
            "SQLite", compress(TextCodec.NONE, "SQLite format 3\0"),
            "HDF5", compress(TextCodec.NONE, "\u0089HDF\r\n\32\n\0"),
            "NumPy", compress(TextCodec.NONE, "\u0093NUMPY\1\0"),
            "pickle", compress(TextCodec.XZ, "\u0080\5\u0095"),
            "tar", compress(TextCodec.GZIP, "t.csv" + "\0".repeat(252) + "ustar"));
    starts.forEach(
        (name, bytes) ->
            assertThatThrownBy(() -> read(bytes, PLAIN, "y")).hasMessageContaining(name));
  }

  /** The gzip is damaged 32 MB into the field, which a reader that got so far would report. */
  @ParameterizedTest
  @ValueSource(strings = {"x,y\n1,2\n3,", "x,y\n1,2\n3,\"", "{\"y\":1}\n{\"y\":2}\n{\"z\":\""})
  void aFieldOfGigabytesIsRefusedBeforeItIsInflated(String start) throws IOException {
    byte[] megabyte = compress(TextCodec.GZIP, "a".repeat(1 << 20));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    bytes.write(compress(TextCodec.GZIP, start));
    for (int i = 0; i < 4096; i++) {
      bytes.write(megabyte, 0, i == 32 ? 20 : megabyte.length);
    }
    assertThatThrownBy(() -> read(bytes.toByteArray(), PLAIN, "y"))
        .hasMessageContainingAll(".data:3:", "1048576");
  }
}
