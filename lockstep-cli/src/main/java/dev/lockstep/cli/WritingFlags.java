package dev.lockstep.cli;

import dev.lockstep.jobs.internal.prediction.RowFile;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Option;

/** A table to write. */
final class WritingFlags {
  @Option(
      names = "--out",
      required = true,
      paramLabel = "FILE",
      description = "Parquet if it ends in .parquet, TSV in .tsv, and otherwise CSV.")
  Path out;

  @Option(
      names = "--raw",
      description = "Leave text that a spreadsheet would run as a formula as it is.")
  boolean raw;

  RowFile.Destination destination(List<String> keep) {
    return new RowFile.Destination(out, keep.stream().map(String::strip).toList(), raw);
  }
}
