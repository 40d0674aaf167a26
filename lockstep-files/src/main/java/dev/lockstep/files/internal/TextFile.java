package dev.lockstep.files.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** A file as characters, whatever its compression and encoding. */
record TextFile(Path path, Charset encoding, int skip) {
  /** The limit on one field, and on a line above the data. */
  static final int MAX_FIELD = 1 << 20;

  private static final int SAMPLE_CHARS = 1 << 18;
  private static final int BUFFER_BYTES = 1 << 16;

  /** {@code given} is null to follow a byte-order mark, or else to read UTF-8 or cp1252. */
  static TextFile of(Path path, @Nullable Charset given, int skip) {
    try (InputStream in = bytes(path)) {
      String head = peek(in);
      Require.that(
          !head.startsWith("PK\u0003\u0004") && !head.startsWith("\u00d0\u00cf\u0011\u00e0"),
          path + " is a workbook or a zip archive; save or unpack it as CSV");
      return new TextFile(path, encoding(head, given, in), skip);
    } catch (IOException e) {
      throw Disk.cannotRead(path, e);
    }
  }

  /** Starts after the lines to skip. */
  Reader open() throws IOException {
    InputStream in = bytes(path);
    try {
      BufferedReader reader = new BufferedReader(new InputStreamReader(in, encoding.newDecoder()));
      dropIf(reader, '\uFEFF');
      for (int line = 0, c = 0; line < skip && c >= 0; ) {
        c = reader.read();
        line += c == '\n' || c == '\r' ? 1 : 0;
        if (c == '\r') {
          dropIf(reader, '\n');
        }
      }
      return reader;
    } catch (IOException | RuntimeException e) {
      in.close();
      throw e;
    }
  }

  /** The first lines, whole, and at least two of them unless they are past all limits. */
  String sample() {
    try (Reader reader = open()) {
      StringBuilder text = new StringBuilder();
      int lines = 0;
      for (int c = reader.read();
          c >= 0 && text.length() < DelimitedRecords.MAX_ROW;
          c = reader.read()) {
        text.append((char) c);
        if ((c == '\n' || c == '\r') && ++lines > 3 && text.length() > SAMPLE_CHARS) {
          break;
        }
      }
      Require.that(
          text.indexOf("\0") < 0,
          path
              + " is not text: it is neither CSV, JSON Lines nor Parquet. If it is text, set data.encoding.");
      return text.toString();
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  BadInputException unreadable(IOException e) {
    if (e instanceof CharacterCodingException) {
      return new BadInputException(
          path + " is not valid " + encoding.name() + " text; set data.encoding", e);
    }
    return Disk.cannotRead(path, e);
  }

  private static InputStream bytes(Path path) throws IOException {
    InputStream in = new BufferedInputStream(Files.newInputStream(path), BUFFER_BYTES);
    try {
      return peek(in).startsWith("\u001f\u008b")
          ? new BufferedInputStream(new GZIPInputStream(in, BUFFER_BYTES), BUFFER_BYTES)
          : in;
    } catch (IOException e) {
      in.close();
      throw e;
    }
  }

  private static Charset encoding(String head, @Nullable Charset given, InputStream in)
      throws IOException {
    if (head.startsWith("\u00ff\u00fe") || head.matches("(?s)[^\0]\0[^\0]\0")) {
      return StandardCharsets.UTF_16LE;
    } else if (head.startsWith("\u00fe\u00ff") || head.matches("(?s)\0[^\0]\0[^\0]")) {
      return StandardCharsets.UTF_16BE;
    } else if (head.startsWith("\u00ef\u00bb\u00bf")) {
      return StandardCharsets.UTF_8;
    } else if (given != null) {
      return given;
    }
    try {
      // A file's first accent may come on its last line, so no sample could tell.
      new InputStreamReader(in, StandardCharsets.UTF_8.newDecoder())
          .transferTo(Writer.nullWriter());
      return StandardCharsets.UTF_8;
    } catch (CharacterCodingException e) {
      return Charset.forName("windows-1252");
    }
  }

  private static void dropIf(BufferedReader reader, char unwanted) throws IOException {
    reader.mark(1);
    if (reader.read() != unwanted) {
      reader.reset();
    }
  }

  private static String peek(InputStream in) throws IOException {
    in.mark(4);
    byte[] head = in.readNBytes(4);
    in.reset();
    return new String(head, StandardCharsets.ISO_8859_1);
  }
}
