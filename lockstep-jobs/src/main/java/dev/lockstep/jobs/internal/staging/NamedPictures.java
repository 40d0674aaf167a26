package dev.lockstep.jobs.internal.staging;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.data.internal.PictureNames;
import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.ChunkReader;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Pictures;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * The pictures that some columns of a table name, which may change while the table does not. Those
 * of a folder are its table's own files, and are not among them.
 */
public record NamedPictures(TableSource source, List<String> columns) {
  public static NamedPictures of(TableSource source, Features features) {
    return new NamedPictures(
        source, features.of(ImageColumn.class).stream().map(ImageColumn::name).toList());
  }

  /**
   * Before any survey: in the columns that the job calls pictures, or whose first rows name any.
   */
  static NamedPictures likely(TableSource source, DataSection data) {
    List<String> names = data.featuresAmong(source.table().names(data.mentioned()));
    List<String> columns = new ArrayList<>();
    try (ChunkReader reader = source.table().open(0, names)) {
      Optional<Chunk> first = Optional.ofNullable(reader.next()).map(Supplier::get);
      for (int i = 0; i < names.size(); i++) {
        ColumnType kind = data.spec(names.get(i)).kind();
        if (kind == ColumnType.IMAGE
            || (kind == ColumnType.AUTO && first.isPresent() && namesAny(first.get().column(i)))) {
          columns.add(names.get(i));
        }
      }
    }
    return new NamedPictures(source, columns);
  }

  private static boolean namesAny(Values values) {
    return IntStream.range(0, values.dictionary().size())
        .anyMatch(code -> PictureNames.isNamedAsOne(Cells.text(values.dictionary().get(code))));
  }

  /** Those that exist. */
  public List<Path> files() {
    Set<Path> files = new LinkedHashSet<>();
    forEach(file -> file, files::add);
    return List.copyOf(files);
  }

  /** Changes whenever one of them does. It opens none, and is empty if there are none. */
  String identity() {
    return digest(Disk::identity);
  }

  /** Of their bytes, or empty. It is the same wherever they lie. */
  String checksum() {
    return digest(file -> Disk.checksum(List.of(file)));
  }

  private String digest(Function<Path, String> describe) {
    MessageDigest digest = DigestUtils.getSha256Digest();
    return forEach(describe, each -> digest.update(each.getBytes(UTF_8)))
        ? "-" + HexFormat.of().formatHex(digest.digest(), 0, Long.BYTES)
        : "";
  }

  /** {@code work} runs on all cores. Returns whether there was anything to look for. */
  private <T> boolean forEach(Function<Path, T> work, Consumer<T> inOrder) {
    if (columns.isEmpty() || source.table().holdsPictures()) {
      return false;
    }
    Scan.Pass pass =
        rows ->
            () -> {
              List<T> results = filesIn(rows.get(0)).map(work).toList();
              return () -> results.forEach(inOrder);
            };
    source.scan(columns, List.of()).run("checking the pictures of", pass);
    return true;
  }

  /** A file that is missing is left to the pass that encodes, which knows if its row is used. */
  private static Stream<Path> filesIn(Chunk chunk) {
    return IntStream.range(0, chunk.rows())
        .boxed()
        .flatMap(row -> chunk.columns().stream().flatMap(each -> Stream.ofNullable(each.cell(row))))
        .flatMap(cell -> Pictures.file(cell, chunk.places().folder()).stream())
        .filter(Files::isRegularFile);
  }
}
