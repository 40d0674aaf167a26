package dev.lockstep.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One place in a job file or a model's description, which may be absent. Reading it checks its
 * type, words any error with the file, line and key, and records the value that was used.
 *
 * <p>A scalar may be text, as all of YAML's are here: the reader decides what it means, so a column
 * named {@code no} or {@code 1.10} keeps its name.
 */
public final class Setting {
  private final JsonNode node;
  private final String path;
  private final UnaryOperator<String> locate;
  private final @Nullable Setting parent;
  private final Map<String, Setting> children = new LinkedHashMap<>();
  private @Nullable List<Setting> elements;
  private @Nullable Object used;

  private Setting(
      JsonNode node, String path, UnaryOperator<String> locate, @Nullable Setting parent) {
    this.node = node;
    this.path = path;
    this.locate = locate;
    this.parent = parent;
  }

  /**
   * {@code locate} turns a path such as {@code train.epochs} into a place such as {@code
   * job.yaml:7}.
   */
  public static Setting root(JsonNode node, UnaryOperator<String> locate) {
    return new Setting(node, "", locate, null);
  }

  public static String spell(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  public Setting get(String key) {
    if (isPresent() && !node.isObject()) {
      throw wrongType("keys with values");
    }
    return children.computeIfAbsent(
        key,
        unused ->
            new Setting(node.path(key), path.isEmpty() ? key : path + "." + key, locate, this));
  }

  public boolean isPresent() {
    return !node.isMissingNode() && !node.isNull();
  }

  public boolean has(String key) {
    return node.has(key);
  }

  public boolean isMap() {
    return node.isObject();
  }

  /** The keys that are given, for a map whose keys the user chooses. */
  public List<String> keys() {
    if (isPresent() && !node.isObject()) {
      throw wrongType("keys with values");
    }
    return node.properties().stream().map(Map.Entry::getKey).toList();
  }

  /** A copy of a map that a program wrote, unchecked; empty if it is absent. */
  public ObjectNode tree() {
    return keys().isEmpty() ? Json.object() : node.deepCopy();
  }

  /** A single value counts as a list of one, and an absent one as empty. */
  public List<Setting> list() {
    if (!node.isArray()) {
      return isPresent() ? List.of(this) : List.of();
    }
    if (elements == null) {
      elements =
          IntStream.range(0, node.size())
              .mapToObj(i -> new Setting(node.get(i), path + "." + i, locate, this))
              .toList();
    }
    return elements;
  }

  public Setting require() {
    if (!isPresent()) {
      if (parent != null) {
        parent.rejectMisspelling(path.substring(path.lastIndexOf('.') + 1));
      }
      throw error("is required");
    }
    return this;
  }

  public String text() {
    return use(scalar("text"));
  }

  public String text(String otherwise) {
    return isPresent() ? text() : use(otherwise);
  }

  /** Of a {@link #list}. */
  public List<String> texts() {
    return list().stream().map(Setting::text).toList();
  }

  public long whole() {
    try {
      return use(new BigDecimal(numeral("a whole number")).longValueExact());
    } catch (NumberFormatException | ArithmeticException e) {
      throw wrongType("a whole number");
    }
  }

  public long whole(long otherwise) {
    return isPresent() ? whole() : use(otherwise);
  }

  /** This setting, unless it is a whole number above {@code most}. */
  public Setting atMost(long most) {
    if (isPresent() && whole() > most) {
      throw error("must be at most " + most + ", not " + whole());
    }
    return this;
  }

  /** A whole number that fits an int and is at least {@code least}. */
  public int count(int least) {
    long value = whole();
    if (value < least || value > Integer.MAX_VALUE) {
      throw error(
          "must be "
              + (value < least ? "at least " + least : "at most " + Integer.MAX_VALUE)
              + ", not "
              + value);
    }
    return (int) value;
  }

  public int count(int least, int otherwise) {
    return isPresent() ? count(least) : use(otherwise);
  }

  public long[] counts(int least) {
    return list().stream().mapToLong(each -> each.count(least)).toArray();
  }

  public List<Integer> counts(int least, List<Integer> otherwise) {
    return isPresent() ? list().stream().map(each -> each.count(least)).toList() : use(otherwise);
  }

  public double number() {
    try {
      double value = new BigDecimal(numeral("a number")).doubleValue();
      if (Double.isFinite(value)) {
        return use(value);
      }
    } catch (NumberFormatException e) {
      throw wrongType("a number");
    }
    throw wrongType("a finite number");
  }

  public double number(double otherwise) {
    return isPresent() ? number() : use(otherwise);
  }

  /** A list of numbers that a program wrote, which may be far too long for a setting each. */
  public float[] floats() {
    if (!require().node.isArray()) {
      throw wrongType("a list");
    }
    float[] values = new float[node.size()];
    for (int i = 0; i < values.length; i++) {
      JsonNode each = node.get(i);
      values[i] =
          (float)
              (each.isNumber() && Double.isFinite(each.doubleValue())
                  ? each.doubleValue()
                  : list().get(i).number());
    }
    return use(values);
  }

  public boolean flag(boolean otherwise) {
    if (!isPresent()) {
      return use(otherwise);
    }
    return switch (scalar("true or false").toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> use(true);
      case "false", "no", "off" -> use(false);
      default -> throw wrongType("true or false");
    };
  }

  /** Such as {@code 90s}. */
  public Duration duration(String otherwise) {
    return checked(() -> Durations.parse(text(otherwise)));
  }

  /** A constant of an enum, as {@link #spell} writes it. */
  public <E extends Enum<E>> E choice(Class<E> type, E otherwise) {
    List<String> known = Arrays.stream(type.getEnumConstants()).map(Setting::spell).toList();
    return type.getEnumConstants()[known.indexOf(choice(known, spell(otherwise)))];
  }

  public String choice(Collection<String> known) {
    String given = text();
    if (!known.contains(given)) {
      throw error("cannot be " + Spelling.quote(given) + ". " + Spelling.hint(given, known));
    }
    return given;
  }

  public String choice(Collection<String> known, String otherwise) {
    return isPresent() ? choice(known) : use(otherwise);
  }

  /**
   * The type of a section that is written either {@code adam} or {@code {type: adam, lr: 0.01}}.
   */
  public Setting type() {
    return isPresent() && !node.isObject() ? this : get("type");
  }

  /** A key beside {@link #type}; absent in the short form. */
  public Setting option(String key) {
    return node.isObject() || !isPresent()
        ? get(key)
        : new Setting(node.path(key), path + "." + key, locate, this);
  }

  public void ifPresent(Consumer<Setting> read) {
    if (isPresent()) {
      checked(
          () -> {
            read.accept(this);
            return this;
          });
    }
  }

  /** Runs {@code work}, and puts this place in front of a complaint that has none yet. */
  public <T> T checked(Supplier<T> work) {
    try {
      return work.get();
    } catch (BadInputException e) {
      throw e.getCause() instanceof Placed ? e : placed(path + ": " + e.getMessage());
    }
  }

  public BadInputException error(String problem) {
    return placed((path.isEmpty() ? "the file" : path) + " " + problem);
  }

  /** Call once all is read: fails on the first key, at any depth, that nothing asked for. */
  public void rejectUnknownKeys() {
    if (node.isObject()) {
      keys().stream()
          .filter(key -> !children.containsKey(key))
          .findFirst()
          .ifPresent(key -> rejectKey(key, children.keySet()));
    }
    children.values().forEach(Setting::rejectUnknownKeys);
    if (elements != null) {
      elements.forEach(Setting::rejectUnknownKeys);
    }
  }

  /** The values that were read, defaults included, with their proper types. */
  public JsonNode resolved() {
    if (used != null && !node.isObject()) {
      return Json.MAPPER.valueToTree(used);
    } else if (elements != null) {
      return Json.MAPPER
          .createArrayNode()
          .addAll(elements.stream().map(Setting::resolved).toList());
    }
    ObjectNode object = Json.object();
    children.forEach(
        (key, child) -> {
          JsonNode value = child.resolved();
          // A layer such as "relu:" has no value, but must stay.
          if (child.isPresent()
              || !value.isObject()
              || !value.isEmpty()
              || (node.has(key) && node.size() == 1)) {
            object.set(key, child.isPresent() || !value.equals(Json.object()) ? value : child.node);
          }
        });
    return object;
  }

  /** Marks an exception whose message already says where. */
  private static final class Placed extends Exception {}

  private BadInputException placed(String message) {
    return new BadInputException(locate.apply(path) + ": " + message, new Placed());
  }

  private void rejectMisspelling(String wanted) {
    for (String key : node.isObject() ? keys() : List.<String>of()) {
      if (!children.containsKey(key) && Spelling.nearest(key, List.of(wanted)).isPresent()) {
        rejectKey(key, List.of(wanted));
      }
    }
    if (parent != null && !isPresent()) {
      parent.rejectMisspelling(path.substring(path.lastIndexOf('.') + 1));
    }
  }

  private void rejectKey(String key, Collection<String> known) {
    String hint = Spelling.hint(key, List.copyOf(known));
    Setting unknown = get(key);
    throw unknown.placed("unknown key " + Spelling.quote(unknown.path) + ". " + hint);
  }

  private String scalar(String expected) {
    if (require().node.isContainerNode()) {
      throw wrongType(expected);
    }
    return node.asText();
  }

  /** Bounded, since BigDecimal takes as long as its digits and exponent say. */
  private String numeral(String expected) {
    String text = scalar(expected).strip().replace("_", "");
    if (!text.matches("[-+]?[0-9.]{1,60}([eE][-+]?[0-9]{1,3})?")) {
      throw wrongType(expected);
    }
    return text;
  }

  private <T> T use(T value) {
    used = value;
    return value;
  }

  private BadInputException wrongType(String expected) {
    String found =
        node.isObject() ? "a map" : node.isArray() ? "a list" : Spelling.quote(node.asText());
    return error("must be " + expected + ", not " + found);
  }
}
