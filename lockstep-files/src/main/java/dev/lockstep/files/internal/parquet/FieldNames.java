package dev.lockstep.files.internal.parquet;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.lockstep.files.internal.parquet.Field.Kind;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The names by which a file's fields can be selected, and which of them are inputs. A struct's
 * fields have dotted names, and are inputs in its place.
 */
final class FieldNames {
  /** What pandas and Dask call an index that has no name, and no name at all. */
  private static final Pattern UNNAMED =
      Pattern.compile("__index_level_\\d+__|__null_dask_index__|");

  private final Map<String, Field> byName = new LinkedHashMap<>();
  private final List<String> inputs = new ArrayList<>();
  private final List<Field> namedIndex = new ArrayList<>();
  private final List<String> names;
  private final Set<String> asked;
  private final Map<String, Integer> numbered = new HashMap<>();

  /**
   * @param pandas pandas' note in the footer
   * @param asked names that the job gives: an index or a whole struct among them is an input
   * @param plainly whether the inputs are just the fields at the top
   */
  FieldNames(List<Field> fields, @Nullable String pandas, List<String> asked, boolean plainly) {
    this.asked = Set.copyOf(asked);
    List<String> own = new ArrayList<>();
    List<String> formatOne = formatOneNames(fields);
    for (int i = 0; i < fields.size(); i++) {
      Field field = fields.get(i);
      own.add(byName.containsKey(field.name()) ? formatOne.get(i) : field.name());
      byName.put(own.get(i), field);
      byName.put(formatOne.get(i), field);
    }
    if (plainly) {
      inputs.addAll(formatOne);
    } else {
      Set<String> index = indexOf(pandas);
      for (int i = 0; i < fields.size(); i++) {
        Field field = fields.get(i);
        boolean unnamed = UNNAMED.matcher(field.name()).matches();
        if (!unnamed && index.contains(field.name())) {
          namedIndex.add(field);
        }
        add(own.get(i), field, !unnamed && !index.contains(field.name()));
      }
    }
    names = List.copyOf(byName.keySet());
  }

  List<String> names() {
    return names;
  }

  List<String> inputs() {
    return inputs;
  }

  Field field(int column) {
    return requireNonNull(byName.get(names.get(column)));
  }

  /** A user may take an index that has a name for an input. */
  List<Notice> remarks(List<Field> selected) {
    String advice = "and is left out. To learn from it, give it a type under data.columns.";
    return namedIndex.stream()
        .filter(field -> !selected.contains(field))
        .map(field -> "column " + Spelling.quote(field.name()) + " is pandas' index, " + advice)
        .map(Notice::info)
        .toList();
  }

  private void add(String name, Field field, boolean byDefault) {
    boolean struct = field.kind() == Kind.STRUCT;
    if (asked.contains(name) || (byDefault && !struct)) {
      inputs.add(name);
    }
    for (Field child : struct ? field.children() : List.<Field>of()) {
      String dotted = unique(name + "." + child.name(), byName::containsKey);
      byName.put(dotted, child);
      add(dotted, child, byDefault && !asked.contains(name));
    }
  }

  /** Format 1 numbered the names that were empty, or the same in all but case. */
  private List<String> formatOneNames(List<Field> fields) {
    List<String> names = new ArrayList<>();
    Set<String> lower = new HashSet<>();
    for (Field field : fields) {
      String name = field.name().isEmpty() ? "C" + names.size() : field.name();
      names.add(unique(name, tried -> !lower.add(tried.toLowerCase(Locale.ROOT))));
    }
    return names;
  }

  private String unique(String name, Predicate<String> taken) {
    String tried = name;
    while (taken.test(tried)) {
      tried = name + "_" + numbered.merge(name.toLowerCase(Locale.ROOT), 1, Integer::sum);
    }
    return tried;
  }

  private static Set<String> indexOf(@Nullable String pandas) {
    Set<String> index = new HashSet<>();
    if (pandas != null) {
      try {
        Json.MAPPER
            .reader()
            .with(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .readTree(pandas)
            .path("index_columns")
            .forEach(column -> index.add(column.asText()));
      } catch (JsonProcessingException e) {
        throw Unreadable.damaged("pandas' note in its footer does not decode", e);
      }
    }
    return index;
  }
}
