package dev.lockstep.files.internal.text;

import dev.lockstep.jobs.internal.table.EmptyReader;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.jobs.internal.table.TableReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Delimited text and JSON Lines, plain or compressed: whatever no other format has claimed. */
public final class TextFormat implements TableFormat {
  private static final Pattern JSON_START = Pattern.compile("\\s*(\\[\\s*)?\\{\\s*[\"}]");

  /** Of a frame with no columns, pandas and R write an empty pair of quotes. */
  private static final Pattern NOTHING = Pattern.compile("[\\s\",;]*+");

  @Override
  public boolean recognises(byte[] head) {
    return true;
  }

  @Override
  public TableReader open(Path file, ReadOptions options, List<String> expected) {
    TextBuffer text = TextBuffer.open(new TextFile(file, options.encoding()), options.skip() + 1L);
    try {
      String start = latin1(text.pending());
      if (NOTHING.matcher(start).matches() && !text.readMore()) {
        text.close();
        return new EmptyReader();
      }
      return options.separator() == null && JSON_START.matcher(start).lookingAt()
          ? new JsonReader(text, expected)
          : new DelimitedReader(text, options, expected);
    } catch (RuntimeException e) {
      text.close();
      throw e;
    }
  }

  /** Reads delimited text that is in memory, as it would that of a file of this {@code name}. */
  public static TableReader openDelimited(
      String name, ByteBuffer bytes, ReadOptions options, List<String> expected) {
    TextFile held = new TextFile(Path.of(name), options.encoding(), bytes);
    return new DelimitedReader(TextBuffer.open(held, 1), options, expected);
  }

  @Override
  public boolean writes(String fileName) {
    return true;
  }

  @Override
  public Sink create(Path draft, String fileName, Map<String, Class<?>> columns, boolean raw) {
    return new DelimitedSink(draft, fileName, columns.keySet(), raw);
  }

  private static String latin1(TextBlock text) {
    return new String(text.bytes(), text.from(), text.length(), StandardCharsets.ISO_8859_1);
  }
}
