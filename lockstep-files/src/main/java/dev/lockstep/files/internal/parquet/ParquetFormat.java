package dev.lockstep.files.internal.parquet;

import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.jobs.internal.table.TableReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Parquet, which is decoded here and written by DuckDB. */
public final class ParquetFormat implements TableFormat {
  /**
   * "PARE" starts an encrypted file. A control character tells either from a header like PARENT.
   */
  private static final Pattern START = Pattern.compile("(?s)PAR[1E].*[\\x00-\\x08\\x0e-\\x1f].*");

  @Override
  public boolean recognises(byte[] head) {
    return START.matcher(new String(head, StandardCharsets.ISO_8859_1)).matches();
  }

  @Override
  public TableReader open(Path file, ReadOptions options, List<String> expected) {
    return new ParquetReader(file, options, expected);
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
