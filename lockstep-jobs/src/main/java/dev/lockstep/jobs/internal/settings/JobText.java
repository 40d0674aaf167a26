package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.table.Table;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * A job's YAML as a tree of text that remembers its lines, with the command line's changes on top.
 */
public final class JobText {
  static final int MAX_BYTES = 1 << 20;
  static final int MAX_DEPTH = 32;

  /** Aliases can make a small file expand without end. */
  private static final int MAX_VALUES = 200_000;

  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
  private static final LoadSettings YAML = LoadSettings.builder().build();

  private final String file;
  private final Map<String, String> places = new HashMap<>();
  private final ObjectNode root;
  private int values;

  /** {@code overrides} are of the form {@code train.epochs=3}. */
  public JobText(Path file, List<String> overrides) {
    this(file.toString(), read(file));
    overrides.forEach(this::set);
  }

  /** {@code file} is what errors call the text. */
  public JobText(String file, String yaml) {
    this.file = file;
    JsonNode tree =
        parse(yaml, "", mark -> file + mark.map(at -> ":" + (at.getLine() + 1)).orElse(""));
    if (!(tree instanceof ObjectNode object)) {
      throw new BadInputException(
          file
              + (tree.isNull() ? " is empty" : " is not a job")
              + ": a job needs at least data.train and data.label, and a study its parameters, fields and solver");
    }
    root = object;
  }

  /** A job that was not read from YAML. {@link #set} changes {@code root} itself. */
  public JobText(String file, ObjectNode root) {
    this.file = file;
    this.root = root;
  }

  /** The job that names only its table and its label, with these changes. */
  public static JobText ofTable(Path table, String label, List<String> overrides) {
    ObjectNode tree = Json.object();
    tree.putObject("data").put("train", table.toString()).put("label", label);
    JobText text = new JobText(table.toString(), tree);
    overrides.forEach(text::set);
    return text;
  }

  /**
   * The job of a folder of pictures, whose paths are relative to the folder around that. Its
   * classes may be in {@code train}, beside others to validate on.
   */
  public static JobText ofPictures(Path folder, List<String> overrides) {
    Path name = Objects.requireNonNullElse(folder.getFileName(), folder);
    boolean divided = DataFiles.holdsClasses(folder.resolve("train"));
    JobText text = ofTable(divided ? name.resolve("train") : name, Table.CLASS, List.of());
    Stream.of("val", "valid", "validation")
        .filter(part -> divided && Files.isDirectory(folder.resolve(part)))
        .findFirst()
        .ifPresent(
            part ->
                text.root
                    .withObjectProperty("data")
                    .put("validation", name.resolve(part).toString()));
    overrides.forEach(text::set);
    return text;
  }

  /** One that changes apart from this one, and whose errors name the same places. */
  JobText copy() {
    JobText copy = new JobText(file, root.deepCopy());
    copy.places.putAll(places);
    return copy;
  }

  /** Applies {@code a.b=value}, where the value is YAML and a number may index a list. */
  public void set(String assignment) {
    set(assignment, "--set " + assignment);
  }

  /** As {@link #set(String)}; {@code place} is what errors call the assignment. */
  public void set(String assignment, String place) {
    int equals = assignment.indexOf('=');
    Require.that(equals > 0, place + ": expected KEY=VALUE, such as train.epochs=3");
    String path = assignment.substring(0, equals).strip();
    List<String> keys = List.of(path.split("\\.", -1));
    Require.that(
        keys.size() <= MAX_DEPTH && !keys.contains(""),
        place + ": " + Spelling.quote(path) + " is not a key");
    places.keySet().removeIf(known -> known.startsWith(path + "."));
    String written = assignment.substring(equals + 1);
    // A lone comma or bar is not YAML, but is plainly a separator.
    JsonNode value =
        written.matches("[^~]")
            ? JsonNodeFactory.instance.textNode(written)
            : parse(written, path, mark -> place);
    JsonNode parent = root;
    for (int i = 0; i < keys.size(); i++) {
      String key = keys.get(i);
      JsonNode child = parent.isArray() ? parent.path(index(parent, key, place)) : parent.path(key);
      if (i == keys.size() - 1 || !child.isContainerNode()) {
        // "optimizer: adam" is short for "optimizer: {type: adam}".
        String here = String.join(".", keys.subList(0, i + 1));
        String main = here.equals("model.init") ? "from" : "type";
        child =
            i == keys.size() - 1
                ? value
                : child.isTextual() ? Json.object().set(main, child) : Json.object();
        places.put(here, place);
        if (parent instanceof ArrayNode array) {
          array.set(index(parent, key, place), child);
        } else {
          ((ObjectNode) parent).set(key, child);
        }
      }
      parent = child;
    }
  }

  /**
   * Adds the keys that the job leaves out. A section of another {@code type} than that of its
   * defaults gets none of them.
   */
  void fillIn(ObjectNode defaults) {
    fillIn(root, defaults);
  }

  static void fillIn(ObjectNode section, JsonNode defaults) {
    for (Map.Entry<String, JsonNode> usual : defaults.properties()) {
      JsonNode given = section.path(usual.getKey());
      JsonNode type = usual.getValue().path("type");
      boolean justOn = usual.getValue().isObject() && given.asText().equals("true");
      if (!section.hasNonNull(usual.getKey()) || given.equals(type) || justOn) {
        section.set(usual.getKey(), usual.getValue().deepCopy());
      } else if (given instanceof ObjectNode own
          && (!own.has("type") || type.isMissingNode() || own.path("type").equals(type))) {
        fillIn(own, usual.getValue());
      }
    }
  }

  /** The job as it stands. Changing it changes the job. */
  public ObjectNode tree() {
    return root;
  }

  public Setting root() {
    return Setting.root(root, this::locate);
  }

  /** The place of a path or, if it is absent, of its nearest ancestor. */
  private String locate(String path) {
    for (String at = path; !at.isEmpty(); at = at.substring(0, Math.max(0, at.lastIndexOf('.')))) {
      String place = places.get(at);
      if (place != null) {
        return place;
      }
    }
    return file;
  }

  private static int index(JsonNode list, String key, String place) {
    Require.that(
        key.matches("\\d{1,6}") && Integer.parseInt(key) < list.size(),
        place + ": " + Spelling.quote(key) + " is not a position from 0 to " + (list.size() - 1));
    return Integer.parseInt(key);
  }

  private static String read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return read(in, file.toString());
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  /** The text of a job file, in whichever encoding YAML allows. */
  public static String read(InputStream in, String file) throws IOException {
    try {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      Require.that(
          bytes.length <= MAX_BYTES,
          file + " is not a job: a job file has at most " + MAX_BYTES + " bytes");
      StringWriter text = new StringWriter();
      new YamlUnicodeReader(new java.io.ByteArrayInputStream(bytes)).transferTo(text);
      return text.toString();
    } catch (CharacterCodingException e) {
      throw new BadInputException(file + " is neither UTF-8 nor UTF-16 text; save it as UTF-8", e);
    }
  }

  private JsonNode parse(String text, String path, Function<Optional<Mark>, String> place) {
    try {
      // The composer recurses, so the depth is checked on the flat events first.
      int depth = 0;
      for (Event event : new Parse(YAML).parseString(text)) {
        depth +=
            event instanceof CollectionStartEvent
                ? 1
                : event instanceof CollectionEndEvent ? -1 : 0;
        Require.that(
            depth <= MAX_DEPTH,
            place.apply(event.getStartMark()) + ": nested more than " + MAX_DEPTH + " deep");
      }
      return new Compose(YAML)
          .composeString(text)
          .map(node -> convert(node, path, 0, place))
          .orElse(Json.MAPPER.nullNode());
    } catch (MarkedYamlEngineException e) {
      throw new BadInputException(
          place.apply(e.getProblemMark()) + ": not valid YAML: " + e.getProblem(), e);
    } catch (YamlEngineException e) {
      throw new BadInputException(
          place.apply(Optional.empty()) + ": not valid YAML: " + e.getMessage(), e);
    }
  }

  private JsonNode convert(
      Node node, String path, int depth, Function<Optional<Mark>, String> place) {
    String here = place.apply(node.getStartMark());
    if (depth > MAX_DEPTH || ++values > MAX_VALUES) {
      String problem = "%s: its aliases nest more than %s deep, or expand to over %s values";
      throw new BadInputException(problem.formatted(here, MAX_DEPTH, MAX_VALUES));
    }
    places.putIfAbsent(path, here);
    if (node instanceof SequenceNode sequence) {
      ArrayNode array = Json.MAPPER.createArrayNode();
      for (Node element : sequence.getValue()) {
        array.add(convert(element, path + "." + array.size(), depth + 1, place));
      }
      return array;
    } else if (node instanceof MappingNode mapping) {
      ObjectNode object = Json.object();
      for (NodeTuple pair : mapping.getValue()) {
        String keyPlace = place.apply(pair.getKeyNode().getStartMark());
        Require.that(
            pair.getKeyNode() instanceof ScalarNode, keyPlace + ": a key must be plain text");
        String key = ((ScalarNode) pair.getKeyNode()).getValue();
        String child = path.isEmpty() ? key : path + "." + key;
        Require.that(!object.has(key), keyPlace + ": " + Spelling.quote(child) + " is given twice");
        places.put(child, keyPlace);
        object.set(key, convert(pair.getValueNode(), child, depth + 1, place));
      }
      return object;
    }
    ScalarNode scalar = (ScalarNode) node;
    return scalar.isPlain() && NULLS.contains(scalar.getValue())
        ? Json.MAPPER.nullNode()
        : JsonNodeFactory.instance.textNode(scalar.getValue());
  }
}
