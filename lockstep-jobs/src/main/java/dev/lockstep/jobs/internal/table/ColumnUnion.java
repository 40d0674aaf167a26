package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.lake.Listing;
import dev.lockstep.jobs.internal.lake.LoggedSchema;
import dev.lockstep.jobs.internal.lake.Part;
import dev.lockstep.model.internal.cells.Chunk;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * The columns of all of a table's parts together, for a caller that wants some of them. Making one
 * fails if no part has a wanted column, or if a file does not belong with the others.
 */
final class ColumnUnion {
  /** Parts with the same columns, by index. There are few of these, however many parts. */
  private record Group(
      Header header, Set<String> keys, Set<String> all, List<Integer> members, Part first) {
    static Group like(Header header, Part first) {
      Set<String> all = new LinkedHashSet<>(header.names());
      all.addAll(first.partition().keySet());
      return new Group(header, first.partition().keySet(), all, new ArrayList<>(), first);
    }
  }

  private final Listing listing;
  private final ReadOptions options;
  private final List<String> wanted;
  private final List<Group> groups;
  private final Map<Integer, List<Notice>> remarks = new HashMap<>();

  ColumnUnion(Listing listing, List<Header> headers, ReadOptions options, List<String> wanted) {
    this.listing = listing;
    this.options = options;
    this.wanted = wanted;
    List<Group> all = group(headers);
    Require.that(
        !all.isEmpty(),
        listing.parts().get(0).file()
            + " is empty"
            + (headers.size() > 1 ? ", and so are the table's other files" : ""));
    List<Group> filled = all.size() == 1 ? all : all.stream().filter(this::hasRows).toList();
    groups = filled.isEmpty() ? all : filled;
    requireWanted();
    Set<String> known = columnsOfKin();
    for (Group group : all) {
      if (!belongs(group, known)) {
        refuseOrPassOver(group);
      }
    }
    remarkOnGaps();
  }

  /**
   * In the order of a log's schema, or else in that in which they first appear, with those of
   * folders last. A file without the labels adds none, since its rows are dropped.
   */
  List<String> inputs() {
    List<Group> labelled = groups.stream().filter(this::hasLabels).toList();
    List<Group> adding = labelled.isEmpty() ? groups : labelled;
    Set<String> found = new LinkedHashSet<>();
    adding.forEach(group -> found.addAll(group.header().inputs()));
    adding.forEach(group -> found.removeAll(group.header().structs()));
    adding.stream()
        .flatMap(group -> group.keys().stream())
        .filter(key -> !listing.outerKeys().contains(key) || wanted.contains(key))
        .forEach(found::add);
    LoggedSchema schema = adding.get(0).first().schema();
    Set<String> ordered = new LinkedHashSet<>(schema == null ? List.of() : schema.ordering(found));
    ordered.addAll(found);
    Require.that(
        ordered.size() <= Table.MAX_COLUMNS,
        "the table's files have %s columns between them, and the limit is %s"
            .formatted(ordered.size(), Table.MAX_COLUMNS));
    return List.copyOf(ordered);
  }

  /** What the user should know of a part that lacks wanted columns. Each gap is told once. */
  List<Notice> remarksOn(int part) {
    return remarks.getOrDefault(part, List.of());
  }

  private List<Group> group(List<Header> headers) {
    Map<List<Object>, Group> byColumns = new LinkedHashMap<>();
    for (int index = 0; index < headers.size(); index++) {
      Header header = headers.get(index);
      Part part = listing.parts().get(index);
      Set<String> keys = part.partition().keySet();
      if (!header.blank()) {
        List<Object> key = List.of(header, keys, Objects.requireNonNullElse(part.schema(), ""));
        byColumns.computeIfAbsent(key, unused -> Group.like(header, part)).members().add(index);
      }
    }
    return List.copyOf(byColumns.values());
  }

  private boolean hasRows(Group group) {
    return group.members().stream().map(listing.parts()::get).anyMatch(this::hasRows);
  }

  private boolean hasRows(Part part) {
    try (PartReader reader = PartReader.open(part, options, wanted)) {
      reader.select(List.of(), List.of());
      for (Supplier<Chunk> task = reader.next(); task != null; task = reader.next()) {
        if (task.get().rows() > 0) {
          return true;
        }
      }
      return false;
    } catch (BadInputException badRow) {
      // It is reported when the rows are read, unless the whole file is refused before.
      return true;
    }
  }

  private void requireWanted() {
    Set<String> known = new LinkedHashSet<>();
    for (Group group : groups) {
      known.addAll(group.all());
      LoggedSchema schema = group.first().schema();
      known.addAll(schema == null ? List.of() : schema.names());
    }
    Group first = groups.get(0);
    for (String name : wanted) {
      if (!known.contains(name)) {
        throw first.header().lacks(name, first.first().file(), known);
      }
    }
  }

  /**
   * The wanted columns, and those of the files that surely are the table's: the ones with the
   * labels, or else the one with most of the wanted columns.
   */
  private Set<String> columnsOfKin() {
    List<Group> sure = groups.stream().filter(this::holdsLabels).toList();
    if (sure.isEmpty()) {
      Comparator<Group> likelier =
          Comparator.<Group>comparingLong(
                  group -> group.header().names().stream().filter(wanted::contains).count())
              .thenComparingLong(this::bytes);
      sure = groups.stream().max(likelier).stream().toList();
    }
    Set<String> known = new HashSet<>(wanted);
    sure.forEach(group -> known.addAll(group.header().names()));
    known.remove("");
    return known;
  }

  /** A file belongs if it shares most of its columns, or most of the table's. */
  private boolean belongs(Group group, Set<String> known) {
    List<String> own = group.header().names().stream().filter(name -> !name.isEmpty()).toList();
    long shared = own.stream().distinct().filter(known::contains).count();
    return group.first().schema() != null
        || own.isEmpty()
        || group.all().containsAll(known)
        || 2 * shared > Math.min(own.size(), known.size());
  }

  private void refuseOrPassOver(Group stray) {
    Path file = stray.first().file();
    String names = Spelling.printable(String.join(", ", stray.header().names()));
    Require.that(
        !groups.contains(stray),
        file
            + " does not have the columns of the table's other files, but: "
            + names
            + ". If it is no part of the table, move it, or name the parts with a glob."
            + stray.header().advice());
    remark(
        stray.members().get(0),
        Notice.warning(file + " is passed over: it has no rows, and another header: " + names));
  }

  private void remarkOnGaps() {
    Map<List<Integer>, List<String>> gaps = new LinkedHashMap<>();
    for (String name : new LinkedHashSet<>(wanted)) {
      List<Integer> lacking =
          IntStream.range(0, groups.size())
              .filter(group -> !groups.get(group).all().contains(name))
              .boxed()
              .toList();
      if (!lacking.isEmpty()) {
        gaps.computeIfAbsent(lacking, key -> new ArrayList<>()).add(name);
      }
    }
    gaps.forEach(this::remarkOnGap);
  }

  private void remarkOnGap(List<Integer> lacking, List<String> names) {
    Group first = groups.get(lacking.get(0));
    int others = lacking.stream().mapToInt(i -> groups.get(i).members().size()).sum() - 1;
    String have = others == 0 ? " has" : " and " + Spelling.count(others, "more file") + " have";
    String columns = Spelling.list(names.stream().map(Spelling::quote).toList());
    String gap =
        first.first().file() + have + " no column " + columns + ", so the values are missing there";
    boolean ofLabel = names.stream().anyMatch(options.labels()::contains);
    remark(first.members().get(0), ofLabel ? Notice.warning(gap) : Notice.info(gap));
  }

  private void remark(int part, Notice notice) {
    remarks.computeIfAbsent(part, key -> new ArrayList<>()).add(notice);
  }

  private boolean hasLabels(Group group) {
    return options.hasLabelsAmong(group.all());
  }

  private boolean holdsLabels(Group group) {
    return !options.labels().isEmpty() && options.hasLabelsAmong(group.header().names());
  }

  private long bytes(Group group) {
    return group.members().stream()
        .mapToLong(part -> listing.parts().get(part).file().toFile().length())
        .sum();
  }
}
