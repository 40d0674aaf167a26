package dev.lockstep.jobs.internal.lake;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The columns that a log declares, which its files may lack, outlast or name otherwise. */
public final class LoggedSchema {
  private final Map<String, String> byStoredName = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final Map<String, String> structs;
  private final List<String> names;

  /**
   * Both map names in the files to those in the table. The fields of {@code structs} are among the
   * {@code columns}, with dotted names.
   */
  public LoggedSchema(Map<String, String> columns, Map<String, String> structs) {
    this.structs = Map.copyOf(structs);
    byStoredName.putAll(columns);
    names = List.copyOf(columns.values());
  }

  public List<String> names() {
    return names;
  }

  /**
   * The table's name for a file's column, or null if it has been dropped. A reader may give one
   * column, such as a map, as several with dotted names.
   */
  public @Nullable String nameOf(String stored) {
    for (int end = stored.length(); end > 0; end = stored.lastIndexOf('.', end - 1)) {
      String name = byStoredName.get(stored.substring(0, end));
      if (name != null) {
        return name + stored.substring(end);
      }
    }
    return structs.get(stored);
  }

  /** What the files call a struct of the table. Any other name is returned as it is. */
  public String storedStruct(String name) {
    return structs.keySet().stream()
        .filter(stored -> name.equals(structs.get(stored)))
        .findAny()
        .orElse(name);
  }

  /** Those of {@code found} that it declares, in its own order. */
  public List<String> ordering(Collection<String> found) {
    List<String> ordered = new ArrayList<>();
    for (String name : names) {
      String prefix = name + ".";
      if (found.contains(name)) {
        ordered.add(name);
      } else {
        found.stream().filter(each -> each.startsWith(prefix)).forEach(ordered::add);
      }
    }
    return ordered;
  }
}
