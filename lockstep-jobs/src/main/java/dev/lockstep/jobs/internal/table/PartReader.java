package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.lake.LoggedSchema;
import dev.lockstep.jobs.internal.lake.Part;
import dev.lockstep.jobs.internal.table.ChunkReader.Findings;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a file as a part of its table: with its partition's columns, with missing values for those
 * that it lacks, and without deleted rows.
 */
final class PartReader implements ChunkReader {
  private static final int HEAD_BYTES = 8;

  private final Part part;
  private final TableReader file;
  private final List<String> names;
  private List<String> columns = List.of();
  private List<Notice> remarks = List.of();

  /** For each of the columns, its place in the file's chunks; negative if it is constant. */
  private int[] sources = {};

  private @Nullable LongPredicate deleted;

  private PartReader(Part part, TableReader file) {
    this.part = part;
    this.file = file;
    names = inTable(file.names());
  }

  /** {@code expected} are columns that the caller needs, by which a header can be found. */
  static PartReader open(Part part, ReadOptions options, List<String> expected) {
    if (!part.pictures().isEmpty()) {
      return new PartReader(part, new PictureListReader(part, options));
    }
    Path path = part.file();
    byte[] head;
    try (InputStream in = Files.newInputStream(path)) {
      head = in.readNBytes(HEAD_BYTES);
    } catch (IOException e) {
      throw Disk.cannotRead(path, e);
    }
    if (head.length == 0) {
      Require.that(
          part.schema() == null, path + " is empty, though its table's log has rows in it");
      return new PartReader(part, new EmptyReader());
    }
    LoggedSchema schema = part.schema();
    List<String> own =
        expected.stream()
            .filter(name -> !part.partition().containsKey(name))
            .map(name -> schema == null ? name : schema.storedStruct(name))
            .toList();
    TableReader file =
        TableFormat.first(format -> format.recognises(head)).open(path, options, own);
    requireFewColumns(file, path);
    return new PartReader(part, file);
  }

  private static void requireFewColumns(TableReader file, Path path) {
    if (file.names().size() > Table.MAX_COLUMNS) {
      file.close();
      throw new BadInputException(
          path + " has " + file.names().size() + " columns, and the limit is " + Table.MAX_COLUMNS);
    }
  }

  /** For JSON, this reads the whole file. */
  Header header() {
    List<String> inputs = inTable(file.inputs()).stream().filter(name -> !name.isEmpty()).toList();
    List<String> all = inTable(file.names());
    Set<String> bytes = new HashSet<>();
    for (int column = 0; column < all.size(); column++) {
      if (file.holdsBytes(column)) {
        bytes.add(all.get(column));
      }
    }
    requireFewColumns(file, part.file());
    return new Header(all, inputs, bytes, file.advice(), file instanceof EmptyReader);
  }

  boolean has(String column) {
    return names.contains(column) || part.partition().containsKey(column);
  }

  /** Call once, before {@link #next}. {@link #finish} will add {@code more} to its remarks. */
  void select(List<String> wanted, List<Notice> more) {
    columns = wanted;
    remarks = more;
    sources = new int[wanted.size()];
    int[] own = new int[wanted.size() + 1];
    int count = 0;
    for (int i = 0; i < sources.length; i++) {
      String name = wanted.get(i);
      // A log overrules a file, and a file its folder's name, which may be shortened.
      boolean logged = part.schema() != null && part.partition().containsKey(name);
      int index = logged ? -1 : indexOf(name);
      sources[i] = index < 0 ? -1 : count;
      if (index >= 0) {
        own[count++] = index;
      }
    }
    // Some column must be read, to count the rows.
    file.select(Arrays.copyOf(own, count == 0 && !names.isEmpty() ? 1 : count));
    deleted = part.deletions() == null ? null : part.deletions().load();
  }

  @Override
  public boolean parsesText() {
    return file.parsesText();
  }

  @Override
  public @Nullable Supplier<Chunk> next() {
    Supplier<Chunk> task = file.next();
    return task == null ? null : () -> completed(live(task.get()));
  }

  @Override
  public double progress() {
    return file.progress();
  }

  @Override
  public Findings finish() {
    Findings found = file.finish();
    Map<String, String> decimals = new HashMap<>(found.decimals());
    decimals.keySet().retainAll(new HashSet<>(columns));
    List<Notice> all = Stream.concat(remarks.stream(), found.remarks().stream()).toList();
    return new Findings(all, decimals, found.doubts());
  }

  @Override
  public void close() {
    file.close();
  }

  /** Negative if there is no such column, and an error if there are two. */
  private int indexOf(String name) {
    int index = names.indexOf(name);
    int last = names.lastIndexOf(name);
    if (last != index) {
      String problem = "%s has two columns named %s: %s and %s";
      throw new BadInputException(
          problem.formatted(part.file(), Spelling.quote(name), index + 1, last + 1));
    }
    return index;
  }

  private List<String> inTable(List<String> stored) {
    LoggedSchema schema = part.schema();
    return schema == null
        ? stored
        : stored.stream().map(name -> Objects.requireNonNullElse(schema.nameOf(name), "")).toList();
  }

  private Chunk live(Chunk chunk) {
    LongPredicate gone = deleted;
    return gone == null ? chunk : chunk.filter(row -> !gone.test(chunk.places().number(row) - 1));
  }

  private Chunk completed(Chunk chunk) {
    List<Values> all = new ArrayList<>(sources.length);
    for (int i = 0; i < sources.length; i++) {
      String value = part.partition().getOrDefault(columns.get(i), "");
      all.add(
          sources[i] >= 0
              ? chunk.column(sources[i])
              : Values.repeating(value.isEmpty() ? null : value, chunk.rows()));
    }
    return chunk.with(all);
  }
}
