package dev.lockstep.jobs.internal.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.lockstep.internal.Json;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Present;
import org.snakeyaml.engine.v2.api.lowlevel.Serialize;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.FailsafeSchema;

/** Writes a job, or a part of one, as YAML in which the user's text stays text. */
public final class JobYaml {
  private static final Pattern PLAIN =
      Pattern.compile("(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_/][\\w./-]*");
  private static final Pattern LITERAL =
      Pattern.compile("true|false|-?(0|[1-9]\\d*)(\\.\\d+)?([eE][-+]?\\d+)?");
  private static final Pattern INVISIBLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}&&[^\\n]]");
  private static final Pattern BEYOND_ASCII = Pattern.compile("[^\\n -~]");
  private static final DumpSettings YAML =
      DumpSettings.builder()
          .setSchema(new FailsafeSchema())
          .setDumpComments(true)
          .setSplitLines(false)
          .setWidth(Integer.MAX_VALUE)
          .build();

  private JobYaml() {}

  /** The file of a {@link JobText#tree}, with a line for each key of each section. */
  public static String file(ObjectNode job) {
    List<NodeTuple> sections = new ArrayList<>();
    for (Map.Entry<String, JsonNode> section : unquoted(job).properties()) {
      JsonNode value = section.getValue();
      sections.add(
          value.isObject()
              ? block(section.getKey(), entries(value))
              : new NodeTuple(scalar(section.getKey()), flow(value)));
    }
    return printable(document(sections), UTF_8);
  }

  /** One value on one line, as {@link JobText#set} takes it. */
  public static String value(JsonNode value) {
    return printable(emit(flow(unquoted(value))), UTF_8).strip();
  }

  public static String document(List<NodeTuple> sections) {
    return emit(new MappingNode(Tag.MAP, sections, FlowStyle.BLOCK));
  }

  /**
   * YAML as it is to be printed in {@code charset}. A job file is UTF-8, so in any other only ASCII
   * survives. All else that is written here lies between double quotes or in a comment, and so can
   * be escaped.
   */
  public static String printable(String yaml, Charset charset) {
    Pattern escaped = charset.equals(UTF_8) ? INVISIBLE : BEYOND_ASCII;
    return escaped.matcher(yaml).replaceAll(found -> escape(found.group().codePointAt(0)));
  }

  public static NodeTuple block(String key, List<NodeTuple> entries) {
    return new NodeTuple(scalar(key), new MappingNode(Tag.MAP, entries, FlowStyle.BLOCK));
  }

  public static List<NodeTuple> entries(JsonNode object) {
    return object
        .propertyStream()
        .map(pair -> new NodeTuple(scalar(pair.getKey()), flow(pair.getValue())))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  public static Node flow(JsonNode value) {
    if (value.isObject()) {
      return new MappingNode(Tag.MAP, entries(value), FlowStyle.FLOW);
    } else if (value.isArray()) {
      return new SequenceNode(
          Tag.SEQ, value.valueStream().map(JobYaml::flow).toList(), FlowStyle.FLOW);
    }
    return value.isTextual()
        ? scalar(value.asText())
        : new ScalarNode(Tag.STR, value.toString(), ScalarStyle.PLAIN);
  }

  public static Node scalar(String text) {
    return new ScalarNode(
        Tag.STR,
        text,
        PLAIN.matcher(text).matches() ? ScalarStyle.PLAIN : ScalarStyle.DOUBLE_QUOTED);
  }

  /** A job's tree holds numbers and flags as text. They keep their spelling, without quotes. */
  private static JsonNode unquoted(JsonNode value) {
    if (value.isObject()) {
      ObjectNode object = Json.object();
      value.forEachEntry((key, each) -> object.set(key, unquoted(each)));
      return object;
    } else if (value instanceof ArrayNode array) {
      return array.arrayNode().addAll(array.valueStream().map(JobYaml::unquoted).toList());
    }
    String text = value.isNumber() ? numeral(value.decimalValue()) : value.asText();
    return LITERAL.matcher(text).matches() ? Json.object().rawValueNode(new RawValue(text)) : value;
  }

  /** With no exponent, which some readers of YAML take for text. */
  static String numeral(BigDecimal number) {
    return number.stripTrailingZeros().toPlainString();
  }

  private static String emit(Node root) {
    return new Present(YAML).emitToString(new Serialize(YAML).serializeOne(root).iterator());
  }

  private static String escape(int character) {
    return Matcher.quoteReplacement(
        (character > 0xFFFF ? "\\U%08x" : "\\u%04x").formatted(character));
  }
}
