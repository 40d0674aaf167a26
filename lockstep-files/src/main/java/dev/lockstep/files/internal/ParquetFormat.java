package dev.lockstep.files.internal;

import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.jobs.internal.table.TableReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Parquet, read by DuckDB. */
public final class ParquetFormat implements TableFormat {
  @Override
  public boolean recognises(byte[] head) {
    return new String(head, StandardCharsets.ISO_8859_1).startsWith("PAR1");
  }

  @Override
  public TableReader open(Path file, ReadOptions options, List<String> expected) {
    return new RowChunks(new ParquetRows(file));
  }

  @Override
  public boolean writes(String fileName) {
    return fileName.toLowerCase(Locale.ROOT).matches(".*\\.(parquet|pq)");
  }

  @Override
  public Sink create(Path draft, String fileName, Map<String, Class<?>> columns, boolean raw) {
    return new ParquetSink(draft, columns);
  }
}
