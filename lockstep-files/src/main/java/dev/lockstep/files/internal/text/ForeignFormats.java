package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** Names the binary formats that people keep tables in, and that are not read here. */
final class ForeignFormats {
  private static final String CONVERT = "; save it as Parquet or CSV";

  private record Format(String start, String description) {}

  private static final List<Format> KNOWN =
      List.of(
          new Format(
              "PK\3\4|\u00d0\u00cf\21\u00e0",
              "a workbook or a zip archive; save or unpack it as CSV"),
          new Format("ARROW1|FEA1|\u00ff{4}", "a Feather or Arrow file" + CONVERT),
          new Format("ORC", "an ORC file" + CONVERT),
          new Format("Obj\1", "an Avro file" + CONVERT),
          new Format("SEQ[\4-\6]", "a Hadoop SequenceFile" + CONVERT),
          new Format("PAR1", "Parquet that was compressed as a whole; decompress it"),
          new Format("PARE", "encrypted Parquet; save it without encryption"),
          new Format("X\n\0\0\0|RD[XA]\\d\n", "an RDS or RData file of R" + CONVERT),
          new Format("SQLite format 3", "an SQLite database; export a table as CSV"),
          new Format(".{8}DUCK", "a DuckDB database; export a table as Parquet"),
          new Format("\u0089HDF", "an HDF5 file" + CONVERT),
          new Format("CDF[\1\2\5]", "a NetCDF file" + CONVERT),
          new Format("MATLAB ", "a MATLAB file" + CONVERT),
          new Format("\u0093NUMPY", "a NumPy array (npy)" + CONVERT),
          new Format("\u0080[\2-\5]", "a Python pickle" + CONVERT),
          new Format("<stata_dta>", "a Stata file" + CONVERT),
          new Format("\\$FL[23]", "an SPSS file" + CONVERT),
          new Format("\0{12}\u00c2\u00ea\u0081", "a SAS data set" + CONVERT),
          new Format(".{257}ustar", "a tar archive; unpack it"),
          new Format("7z\u00bc\u00af", "a 7z archive; unpack it"),
          new Format("Rar!", "a RAR archive; unpack it"));

  private ForeignFormats() {}

  /** {@code head} has a character for each of a file's first bytes. */
  static void refuse(Path file, String head) {
    // Text may well start with ORC or MATLAB, but has none of these bytes.
    if (head.chars().noneMatch(c -> c < '\t' && c != 1)) {
      return;
    }
    for (Format format : KNOWN) {
      if (Pattern.compile(format.start(), Pattern.DOTALL).matcher(head).lookingAt()) {
        throw new BadInputException(file + " is " + format.description());
      }
    }
    // These have no magic number: they start with the length of a block.
    if (head.startsWith("\0") && file.toString().matches("(?s).*\\.(snappy|lz4)")) {
      throw new BadInputException(
          file + " is in Hadoop's Snappy or LZ4 blocks; write it with gzip, zstd or bzip2");
    }
  }
}
