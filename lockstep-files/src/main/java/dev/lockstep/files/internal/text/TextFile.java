package dev.lockstep.files.internal.text;

import com.fasterxml.jackson.databind.util.ByteBufferBackedInputStream;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ReaderInputStream;
import org.jspecify.annotations.Nullable;

/**
 * A file as UTF-8, whatever its compression and encoding.
 *
 * @param given the encoding of a file with no byte-order mark; null for UTF-8
 * @param held its bytes, if they are in memory and the path is only their name
 */
record TextFile(Path path, @Nullable Charset given, @Nullable ByteBuffer held) {
  /** The limit on the characters of one field. */
  static final int MAX_FIELD = 1 << 20;

  private static final int BUFFER_BYTES = 1 << 16;
  private static final int HEAD_BYTES = 512;
  private static final String UNDECODABLE = "\uffff";

  TextFile(Path path, @Nullable Charset given) {
    this(path, given, null);
  }

  /** Its bytes as they are stored. */
  InputStream open() throws IOException {
    return held == null
        ? Files.newInputStream(path)
        : new ByteBufferBackedInputStream(held.duplicate());
  }

  long size() throws IOException {
    return held == null ? Files.size(path) : held.remaining();
  }

  /**
   * The text of {@code stored}, which is this file's bytes. Text that is UTF-8 already is passed on
   * as it is, for whoever parses it to {@link #validate}.
   */
  InputStream utf8(InputStream stored) throws IOException {
    BOMInputStream in = unpacked(stored);
    Charset encoding = encoding(in);
    return encoding.equals(StandardCharsets.UTF_8)
        ? in
        : ReaderInputStream.builder()
            .setReader(new InputStreamReader(in, encoding.newDecoder()))
            .setCharset(StandardCharsets.UTF_8)
            .get();
  }

  /** Throws unless these bytes of the file are UTF-8. */
  void validate(byte[] text, int from, int to) {
    CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
    ByteBuffer in = ByteBuffer.wrap(text, from, to - from);
    CharBuffer out = CharBuffer.allocate(1 << 12);
    try {
      while (in.hasRemaining()) {
        CoderResult result = decoder.decode(in, out.clear(), true);
        if (result.isError()) {
          result.throwException();
        }
      }
    } catch (CharacterCodingException e) {
      throw unreadable(e);
    }
  }

  String where(long line) {
    return path + ":" + line;
  }

  /** Bytes that do not decode give an error whose cause is a {@link CharacterCodingException}. */
  BadInputException unreadable(IOException e) {
    if (e instanceof CharacterCodingException undecodable) {
      return undecodable(undecodable);
    }
    return Disk.cannotRead(
        path, e instanceof EOFException ? new IOException("it is cut short", e) : e);
  }

  /** A decoder does not say where it failed, so the file is read again up to there. */
  private BadInputException undecodable(CharacterCodingException cause) {
    try (InputStream stored = open();
        BOMInputStream in = unpacked(stored)) {
      Charset encoding = encoding(in);
      CharsetDecoder marking =
          encoding
              .newDecoder()
              .onMalformedInput(CodingErrorAction.REPLACE)
              .onUnmappableCharacter(CodingErrorAction.REPLACE)
              .replaceWith(UNDECODABLE);
      return new BadInputException(
          where(firstMarkedLine(new BufferedReader(new InputStreamReader(in, marking))))
              + ": the line is not valid "
              + encoding.name()
              + (held == null ? ". Set data.encoding to the file's encoding" : ". Name its charset")
              + ", such as cp1252 for Windows in the West.",
          cause);
    } catch (IOException e) {
      return unreadable(e);
    }
  }

  private static long firstMarkedLine(Reader text) throws IOException {
    char[] buffer = new char[BUFFER_BYTES];
    long line = 1;
    char last = 0;
    for (int count = text.read(buffer); count >= 0; count = text.read(buffer)) {
      for (int i = 0; i < count; i++) {
        char c = buffer[i];
        if (c == UNDECODABLE.charAt(0)) {
          return line;
        }
        line += c == '\r' || (c == '\n' && last != '\r') ? 1 : 0;
        last = c;
      }
    }
    return line;
  }

  private BOMInputStream unpacked(InputStream stored) throws IOException {
    InputStream in = new BufferedInputStream(stored, BUFFER_BYTES);
    TextCodec compression = TextCodec.startingWith(head(in));
    if (compression != TextCodec.NONE) {
      // Whoever holds the bytes has counted only those against a limit.
      Require.that(held == null, path + " is compressed; send plain text");
      in = new BufferedInputStream(compression.reading(in), BUFFER_BYTES);
    }
    try {
      ForeignFormats.refuse(path, head(in));
    } catch (IOException | RuntimeException e) {
      in.close();
      throw e;
    }
    return BOMInputStream.builder()
        .setInputStream(in)
        .setByteOrderMarks(
            ByteOrderMark.UTF_8,
            ByteOrderMark.UTF_16LE,
            ByteOrderMark.UTF_16BE,
            ByteOrderMark.UTF_32LE,
            ByteOrderMark.UTF_32BE)
        .get();
  }

  private Charset encoding(BOMInputStream in) throws IOException {
    return in.hasBOM()
        ? Charset.forName(in.getBOMCharsetName())
        : Objects.requireNonNullElse(given, StandardCharsets.UTF_8);
  }

  private static String head(InputStream in) throws IOException {
    in.mark(HEAD_BYTES);
    byte[] head = in.readNBytes(HEAD_BYTES);
    in.reset();
    return new String(head, StandardCharsets.ISO_8859_1);
  }
}
