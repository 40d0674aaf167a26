package dev.lockstep.jobs.internal.lake;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Makes one {@link Listing}: it finds the table that each file lies in, and asks that. */
final class ListingBuilder {
  /** What Hadoop and desktops leave, without hiding it. */
  private static final Pattern LITTER =
      Pattern.compile(".*(_\\$folder\\$|\\.crc)|Thumbs\\.db|desktop\\.ini");

  /** What people and exporters put beside data to describe it. */
  private static final Pattern DESCRIPTION =
      Pattern.compile(
          "(readme|licen[cs]e)(\\.(txt|rst|html))?|.*\\.(md|avsc|md5|sha256|ya?ml)|(.*[-_.])?manifest"
              + "|(schema|manifest|metadata|datapackage|dataset_info)\\.json",
          Pattern.CASE_INSENSITIVE);

  private record Root(Path folder, TableLayout layout) {}

  private final Selection selection;
  private final Path base;
  private final Path realBase;
  private final Map<String, String> outer;
  private final Map<Path, Root> roots = new HashMap<>();
  private final Map<Path, Map<String, String>> partitions = new HashMap<>();
  private final Map<Path, Commits> markers = new HashMap<>();
  private final Set<String> innerKeys = new HashSet<>();
  private final List<Part> parts = new ArrayList<>();
  private final Set<Path> records = new LinkedHashSet<>();
  private final List<Notice> remarks = new ArrayList<>();
  private final List<Path> descriptions = new ArrayList<>();
  private final List<Path> uncommitted = new ArrayList<>();

  ListingBuilder(Selection selection) {
    this.selection = selection;
    base = selection.base();
    outer = PartitionColumns.around(base);
    realBase = Disk.reading(base, base::toRealPath);
  }

  /** One part, which has them all. */
  Listing ofPictures() {
    List<Path> pictures = selection.pictures();
    Set<Path> taken = Set.copyOf(pictures);
    passOver(
        selection.files().stream()
            .filter(file -> !taken.contains(file) && mayBeData(file))
            .toList(),
        "by name, as no picture");
    Part all = new Part(base, Map.of(), null, null, pictures);
    return new Listing(List.of(all), pictures, Set.of(), List.copyOf(remarks));
  }

  Listing build() {
    Map<Root, List<Path>> tables = new LinkedHashMap<>();
    tables.put(rootOf(base), new ArrayList<>());
    for (Path file : selection.files()) {
      tables.computeIfAbsent(rootOf(folderOf(file)), root -> new ArrayList<>()).add(file);
    }
    tables.forEach(this::add);
    if (parts.isEmpty()) {
      throw selection.holdsNoData();
    }
    passOver(descriptions, "by name, as no part of the table");
    passOver(uncommitted, "that the table's writer replaced or never committed");
    parts.sort(Comparator.comparing(Part::file));
    Set<Path> files = new LinkedHashSet<>(parts.stream().map(Part::file).toList());
    records.forEach(file -> files.add(besideBase(file)));
    Set<String> outerKeys = new HashSet<>(outer.keySet());
    outerKeys.removeAll(innerKeys);
    return new Listing(List.copyOf(parts), List.copyOf(files), outerKeys, List.copyOf(remarks));
  }

  /**
   * A log above the base was found by its real path. Another host gets files and no links, and must
   * find it above the path that the user gave.
   */
  private Path besideBase(Path file) {
    Path spelt =
        base.toAbsolutePath().resolve(realBase.relativize(file.toAbsolutePath())).normalize();
    try {
      return file.isAbsolute() && Files.isSameFile(spelt, file) ? spelt : file;
    } catch (IOException elsewhere) {
      return file;
    }
  }

  private void add(Root root, List<Path> files) {
    if (root.layout() == TableLayout.DELTA) {
      addLogged(root.folder());
    } else if (selection.isOneFile()) {
      addFile(selection.path());
    } else if (root.layout() == TableLayout.PLAIN) {
      files.forEach(this::addIfData);
    } else if (root.layout() == TableLayout.STREAMING_SINK) {
      Commits sink = Commits.ofSink(root.folder());
      files.stream().filter(file -> isCommitted(file, sink)).forEach(this::addFile);
    } else {
      throw root.layout().refusal(root.folder());
    }
  }

  static boolean mayBeData(Path file) {
    String name = Selection.nameOf(file);
    return !DESCRIPTION.matcher(name).matches() && !LITTER.matcher(name).matches();
  }

  private void addIfData(Path file) {
    String name = Selection.nameOf(file);
    if (DESCRIPTION.matcher(name).matches()) {
      descriptions.add(file);
    } else if (!LITTER.matcher(name).matches()
        && (!Commits.isTransactional(file)
            || isCommitted(file, markers.computeIfAbsent(folderOf(file), Commits::ofMarkers)))) {
      addFile(file);
    }
  }

  private boolean isCommitted(Path file, Commits commits) {
    records.addAll(commits.records());
    boolean committed = commits.includes().test(file);
    if (!committed) {
      uncommitted.add(file);
    }
    return committed;
  }

  private void addFile(Path file) {
    parts.add(new Part(file, partitionOf(folderOf(file))));
  }

  private void addLogged(Path root) {
    TableLog.Snapshot snapshot = TableLog.load().read(root);
    records.addAll(snapshot.logFiles());
    boolean above = !root.equals(realBase) && realBase.startsWith(root);
    Map<String, String> around = above ? outer : partitionOf(root);
    int before = parts.size();
    for (Part part : snapshot.parts()) {
      boolean inside = part.file().startsWith(above ? realBase : root) || !part.file().isAbsolute();
      Path file = above && inside ? base.resolve(realBase.relativize(part.file())) : part.file();
      if (inside ? selection.matches(file) : selection.isFolder() && !above) {
        Require.that(
            Files.isRegularFile(file),
            file + " is in the log of the Delta table " + root + ", but does not exist");
        Map<String, String> values = new LinkedHashMap<>(around);
        values.putAll(part.partition());
        parts.add(part.with(file, values));
        records.addAll(part.deletions() == null ? List.of() : part.deletions().files());
      }
    }
    if (selection.isOneFile() && parts.isEmpty()) {
      remarks.add(
          Notice.warning(
              selection.path()
                  + " is no live file of the Delta table around it, and is read as it is"));
      addFile(selection.path());
    }
    Require.that(
        parts.size() > before || roots.values().stream().distinct().count() > 1,
        selection.path() + " has no live file of the Delta table " + root.toAbsolutePath());
  }

  private Map<String, String> partitionOf(Path folder) {
    Map<String, String> all = partitions.get(folder);
    if (all == null) {
      Map<String, String> inner = PartitionColumns.between(base, folder);
      innerKeys.addAll(inner.keySet());
      all = new LinkedHashMap<>(outer);
      all.putAll(inner);
      partitions.put(folder, all);
    }
    return all;
  }

  /** The nearest table with a layout of its own that {@code folder} is in; else a plain one. */
  private Root rootOf(Path folder) {
    Root root = roots.get(folder);
    if (root == null) {
      TableLayout layout = TableLayout.of(folder.toAbsolutePath());
      root =
          layout != TableLayout.PLAIN
              ? new Root(folder, layout)
              : folder.equals(base) ? rootAboveBase() : rootOf(folderOf(folder));
      roots.put(folder, root);
    }
    return root;
  }

  private Root rootAboveBase() {
    Path folder = realBase;
    while (folder.getParent() != null && TableLayout.mayBeInner(folder)) {
      folder = folderOf(folder);
      TableLayout layout = TableLayout.of(folder);
      if (layout != TableLayout.PLAIN) {
        return new Root(folder, layout);
      }
    }
    return new Root(base, TableLayout.PLAIN);
  }

  private void passOver(List<Path> files, String why) {
    if (!files.isEmpty()) {
      String names = Spelling.list(files.stream().map(file -> base.relativize(file) + "").toList());
      String passed = selection.path() + ": passed over " + Spelling.count(files.size(), "file");
      remarks.add(Notice.info(passed + " " + why + ": " + names));
    }
  }

  private static Path folderOf(Path file) {
    return file.resolveSibling("");
  }
}
