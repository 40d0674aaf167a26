package dev.lockstep.files.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.jobs.internal.table.TableReader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Delimited text and JSON Lines, plain or gzipped: whatever no other format has claimed. */
public final class TextFormat implements TableFormat {
  @Override
  public boolean recognises(byte[] head) {
    return true;
  }

  @Override
  public TableReader open(Path file, ReadOptions options, List<String> expected) {
    TextFile text = TextFile.of(file, options.encoding(), options.skip());
    String sample = text.sample();
    Require.that(!sample.isBlank(), file + " is empty");
    if (options.separator() == null && JsonRows.start(sample)) {
      return new RowChunks(new JsonRows(text));
    }
    return new RowChunks(
        new DelimitedRows(text, Dialect.find(text, sample, options, expected), options));
  }

  @Override
  public boolean writes(String fileName) {
    return true;
  }

  @Override
  public Sink create(Path draft, String fileName, Map<String, Class<?>> columns, boolean raw) {
    return new DelimitedSink(draft, fileName, columns.keySet(), raw);
  }
}
