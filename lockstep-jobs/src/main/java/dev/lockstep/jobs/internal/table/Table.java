package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.lake.Listing;
import dev.lockstep.jobs.internal.lake.Part;
import dev.lockstep.jobs.internal.lake.Selection;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one or more files, whose columns are matched by name. Any number of threads may use
 * it.
 */
public final class Table {
  public static final int MAX_COLUMNS = 10_000;

  /** The columns of a folder of pictures, unless the job has other names for them. */
  public static final String PICTURE = "image";

  public static final String CLASS = "label";

  private final Selection selection;
  private final ReadOptions options;
  private final Map<List<String>, ColumnUnion> unions = new HashMap<>();
  private @Nullable Listing listing;
  private @Nullable List<Long> partBytes;
  private @Nullable List<Header> headers;

  private Table(Selection selection, ReadOptions options) {
    this.selection = selection;
    this.options = options;
  }

  /** The table that a file, a folder or a glob stands for. No file is opened yet. */
  public static Table at(Path path, ReadOptions options) {
    return new Table(Selection.of(path), options);
  }

  /** The same table, read in another way. */
  public synchronized Table with(ReadOptions other) {
    Table table = new Table(selection, other);
    table.listing = table.isPlain() == isPlain() ? listing : null;
    return table;
  }

  public ReadOptions options() {
    return options;
  }

  /** Whether it is a picture or a folder of them, which {@link PictureListReader} reads. */
  public boolean holdsPictures() {
    return !selection.pictures().isEmpty();
  }

  /** What the paths in a part's cells are relative to. */
  Path folderOf(int part) {
    return listing().parts().get(part).file().resolveSibling("");
  }

  /** Every file that decides the table: its parts, and any log that says which those are. */
  public List<Path> files() {
    return listing().files();
  }

  /** Changes whenever the table does. It lists the folder again. */
  public String identity() {
    List<Path> own = files();
    Listing now = list(Selection.of(selection.path()));
    // If it has changed already, what is read from here is not what a later job would read.
    StringBuilder identity = new StringBuilder(now.files().equals(own) ? "" : own.toString());
    now.files().forEach(file -> identity.append(Disk.identity(file)));
    now.parts().forEach(part -> identity.append(part.partition()));
    return identity.append(now.outerKeys()).toString();
  }

  /** Of the files' bytes and their partitions' values. It is the same wherever the table lies. */
  public String checksum() {
    Listing own = listing();
    StringBuilder values = new StringBuilder();
    for (Part part : own.parts()) {
      Map<String, String> inner = new LinkedHashMap<>(part.partition());
      inner.keySet().removeAll(own.outerKeys());
      values.append(inner.isEmpty() ? "" : inner.toString());
      part.pictures().forEach(file -> values.append(part.file().relativize(file)));
    }
    return Disk.checksum(own.files())
        + (values.isEmpty() ? "" : "-" + HexFormat.of().toHexDigits(values.toString().hashCode()));
  }

  /** The size of each part that {@link #open} reads, in the order of their rows. */
  public synchronized List<Long> partBytes() {
    if (partBytes == null) {
      partBytes = listing().parts().stream().map(part -> part.file().toFile().length()).toList();
    }
    return partBytes;
  }

  /**
   * A reader of one part, with these columns selected. One that only other parts have is missing in
   * its rows. Only then are those opened.
   */
  public ChunkReader open(int part, List<String> columns) {
    PartReader reader = PartReader.open(listing().parts().get(part), options, columns);
    try {
      List<Notice> remarks = new ArrayList<>(part == 0 ? listing().remarks() : List.of());
      boolean whole = columns.stream().allMatch(reader::has);
      if (!whole && isPlain()) {
        reader.header().require(columns, listing().parts().get(part).file());
      } else if (!whole) {
        remarks.addAll(union(columns).remarksOn(part));
      }
      reader.select(columns, remarks);
      return reader;
    } catch (RuntimeException e) {
      reader.close();
      throw e;
    }
  }

  /** The columns that may be learnt from. The table must have the {@code expected} ones. */
  public List<String> names(List<String> expected) {
    if (isPlain()) {
      Part first = listing().parts().get(0);
      Header header = Header.read(first, options, expected);
      header.require(expected, first.file());
      return header.inputs();
    }
    return union(expected).inputs();
  }

  /** Those of {@code columns} that no part has. The table must have the {@code expected} ones. */
  public List<String> lacking(List<String> columns, List<String> expected) {
    // A header may spell a wanted name in another case.
    Set<String> known = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    Header.readAll(listing().parts(), options, expected).stream()
        .distinct()
        .forEach(header -> known.addAll(header.names()));
    listing().parts().forEach(part -> known.addAll(part.partition().keySet()));
    return columns.stream().filter(name -> !known.contains(name)).toList();
  }

  /** Those of {@code columns} that are declared to be lists of bytes wherever a file has them. */
  public Set<String> holdingBytes(List<String> columns) {
    Set<String> bytes = new HashSet<>();
    for (String name : columns) {
      List<Header> having =
          headers(columns).stream().filter(header -> header.names().contains(name)).toList();
      if (!having.isEmpty() && having.stream().allMatch(header -> header.bytes().contains(name))) {
        bytes.add(name);
      }
    }
    return bytes;
  }

  @Override
  public String toString() {
    if (holdsPictures()) {
      return selection.path().toString();
    }
    List<Part> parts = listing().parts();
    return parts.get(0).file() + (parts.size() == 1 ? "" : " and " + (parts.size() - 1) + " more");
  }

  boolean isPlain() {
    return options.rules().readsFilesPlainly() && !holdsPictures();
  }

  private Listing list(Selection files) {
    return isPlain() ? Listing.plain(files) : Listing.of(files);
  }

  private synchronized Listing listing() {
    listing = listing == null ? list(selection) : listing;
    return listing;
  }

  private synchronized List<Header> headers(List<String> expected) {
    headers = headers == null ? Header.readAll(listing().parts(), options, expected) : headers;
    return headers;
  }

  private synchronized ColumnUnion union(List<String> wanted) {
    return unions.computeIfAbsent(
        List.copyOf(wanted), key -> new ColumnUnion(listing(), headers(key), options, key));
  }
}
