package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.lake.Part;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The columns that a file holds itself, under their names in its table.
 *
 * @param names as {@link TableReader#names}; empty for a column that the table has dropped
 * @param bytes those that are declared to be lists of bytes
 * @param blank whether there is nothing at all in the file
 */
record Header(
    List<String> names, List<String> inputs, Set<String> bytes, String advice, boolean blank) {
  static Header read(Part part, ReadOptions options, List<String> expected) {
    try (PartReader reader = PartReader.open(part, options, expected)) {
      return reader.header();
    }
  }

  /** Reads on all cores, and fails as the first part that fails. Equal headers are one object. */
  static List<Header> readAll(List<Part> parts, ReadOptions options, List<String> expected) {
    Map<Header, Header> distinct = new ConcurrentHashMap<>();
    Function<Part, Header> reader =
        part -> distinct.computeIfAbsent(read(part, options, expected), same -> same);
    List<Supplier<Header>> outcomes =
        parts.parallelStream().map(part -> outcome(reader, part)).toList();
    return outcomes.stream().map(Supplier::get).toList();
  }

  private static Supplier<Header> outcome(Function<Part, Header> reader, Part part) {
    try {
      Header header = reader.apply(part);
      return () -> header;
    } catch (RuntimeException e) {
      return () -> {
        throw e;
      };
    }
  }

  /**
   * Those whose fields are inputs in their place. A file with only nulls may have one as a column.
   */
  Set<String> structs() {
    Set<String> structs = new HashSet<>();
    for (String input : inputs) {
      for (int dot = input.indexOf('.'); dot >= 0; dot = input.indexOf('.', dot + 1)) {
        structs.add(input.substring(0, dot));
      }
    }
    structs.retainAll(new HashSet<>(names));
    inputs.forEach(structs::remove);
    return structs;
  }

  void require(List<String> columns, Path file) {
    Require.that(!blank, file + " is empty");
    for (String name : columns) {
      if (!names.contains(name)) {
        throw lacks(name, file, names);
      }
    }
  }

  BadInputException lacks(String name, Path file, Collection<String> known) {
    String hint = Spelling.hint(name, known) + advice;
    return new BadInputException(file + " has no column " + Spelling.quote(name) + ". " + hint);
  }
}
