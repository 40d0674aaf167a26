package dev.lockstep.spark.internal;

import static java.util.stream.Collectors.joining;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.spark.internal.plan.Catalyst;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The column that a name stands for: the one spelt just so, or else the one that Spark would find,
 * in any case, within backticks, or as a field of a struct.
 *
 * @param field named as the schema spells it, so that each column has one name
 * @param path the column's position, and then those of fields within it
 */
public record FrameColumn(StructField field, List<Integer> path) {
  /** What errors call the frame that is fitted or transformed. */
  public static final String FRAME = "the DataFrame";

  private static final Pattern PART =
      Pattern.compile("\\G(?:`((?:[^`]|``)++)`|([^.`]++))(?:\\.(?!\\z)|\\z)");

  /** {@code table} is what errors call the frame. */
  public static FrameColumn named(StructType schema, String name, String table) {
    List<Integer> path = find(schema, name, table).orElse(List.of());
    if (path.isEmpty()) {
      String hint = Spelling.hint(name, List.of(schema.fieldNames()));
      throw new BadInputException(table + " has no column " + Spelling.quote(name) + ". " + hint);
    }
    StructField field = schema.fields()[path.get(0)];
    List<String> parts = new ArrayList<>(List.of(field.name()));
    for (int position : path.subList(1, path.size())) {
      field = ((StructType) field.dataType()).fields()[position];
      parts.add(field.name());
    }
    String plain = String.join(".", parts);
    String quoted =
        parts.stream().map(part -> part.replace("`", "``")).collect(joining("`.`", "`", "`"));
    String spelt = find(schema, plain, table).equals(Optional.of(path)) ? plain : quoted;
    return new FrameColumn(
        new StructField(spelt, field.dataType(), field.nullable(), field.metadata()), path);
  }

  /** Whether the session takes the two for one name. */
  public static boolean isSameName(String one, String other) {
    return SQLConf.get().caseSensitiveAnalysis() ? one.equals(other) : one.equalsIgnoreCase(other);
  }

  String name() {
    return field.name();
  }

  /** For a frame with the schema that it was found in. */
  public Expression in(org.apache.spark.sql.Dataset<?> frame) {
    return Catalyst.columnAt(frame, path);
  }

  private static Optional<List<Integer>> find(StructType schema, String name, String table) {
    return follow(schema, List.of(name), table).or(() -> follow(schema, parts(name), table));
  }

  private static Optional<List<Integer>> follow(
      StructType struct, List<String> parts, String table) {
    if (parts.isEmpty()) {
      return Optional.empty();
    }
    String name = parts.get(0);
    StructField[] fields = struct.fields();
    List<Integer> alike =
        IntStream.range(0, fields.length)
            .filter(
                i -> fields[i].name().equalsIgnoreCase(name) && isSameName(fields[i].name(), name))
            .boxed()
            .toList();
    List<Integer> exact = alike.stream().filter(i -> fields[i].name().equals(name)).toList();
    List<Integer> found = exact.isEmpty() ? alike : exact;
    Require.that(found.size() < 2, table + " has two columns named " + Spelling.quote(name));
    if (found.isEmpty() || parts.size() == 1) {
      return Optional.of(found).filter(path -> !path.isEmpty());
    }
    return fields[found.get(0)].dataType() instanceof StructType inner
        ? follow(inner, parts.subList(1, parts.size()), table)
            .map(rest -> Stream.concat(found.stream(), rest.stream()).toList())
        : Optional.empty();
  }

  /** None if the name is not in Spark's notation. */
  private static List<String> parts(String name) {
    List<String> parts = new ArrayList<>();
    int end = 0;
    for (Matcher part = PART.matcher(name); part.find(); end = part.end()) {
      parts.add(part.group(1) != null ? part.group(1).replace("``", "`") : part.group(2));
    }
    return end == name.length() ? parts : List.of();
  }
}
