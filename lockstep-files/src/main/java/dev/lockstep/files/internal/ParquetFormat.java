package dev.lockstep.files.internal;

import dev.lockstep.jobs.internal.table.Rows;
import dev.lockstep.jobs.internal.table.TableFormat;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** Parquet, read by DuckDB. */
public final class ParquetFormat implements TableFormat {
  @Override
  public boolean recognises(byte[] head) {
    return new String(head, StandardCharsets.ISO_8859_1).startsWith("PAR1");
  }

  @Override
  public Rows open(Path file) {
    return new ParquetRows(file);
  }
}
