package dev.lockstep.jobs.internal.staging;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Pictures;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;

/** The pictures that a table's cells name, which may change while the table does not. */
record NamedPictures(TableSource source, Features features) {
  /** Changes whenever one of them does. It opens none, and is empty if there are none. */
  String identity() {
    return digest(Disk::identity);
  }

  /** Of their bytes, or empty. It is the same wherever they lie. */
  String checksum() {
    return digest(file -> Disk.checksum(List.of(file)));
  }

  private String digest(Function<Path, String> describe) {
    List<String> columns = features.of(ImageColumn.class).stream().map(Column::name).toList();
    // The pictures of a folder are its table's own files.
    if (columns.isEmpty() || source.table().holdsPictures()) {
      return "";
    }
    MessageDigest digest = DigestUtils.getSha256Digest();
    Scan.Pass pass =
        rows ->
            () -> {
              String described = describe(rows.get(0), describe);
              return () -> digest.update(described.getBytes(UTF_8));
            };
    source.scan(columns, List.of()).run("checking the pictures of", pass);
    return "-" + HexFormat.of().formatHex(digest.digest(), 0, Long.BYTES);
  }

  /** A file that is missing is left to the pass that encodes, which knows if its row is used. */
  private static String describe(Chunk chunk, Function<Path, String> describe) {
    StringBuilder all = new StringBuilder();
    for (int row = 0; row < chunk.rows(); row++) {
      for (Values column : chunk.columns()) {
        all.append(
            Optional.ofNullable(column.cell(row))
                .flatMap(cell -> Pictures.file(cell, chunk.places().folder()))
                .filter(Files::isRegularFile)
                .map(describe)
                .orElse("-"));
      }
    }
    return all.toString();
  }
}
