package dev.lockstep.jobs.internal.training;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.survey.ColumnSpec;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Label;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Present;
import org.snakeyaml.engine.v2.api.lowlevel.Serialize;
import org.snakeyaml.engine.v2.comments.CommentLine;
import org.snakeyaml.engine.v2.comments.CommentType;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.FailsafeSchema;

/** Drafts a job from a table, with each inference written out for the user to check. */
public final class JobDraft {
  private static final Pattern PLAIN =
      Pattern.compile("(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_/][\\w./-]*");

  private static final Pattern INVISIBLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}&&[^\\n]]");
  private static final Pattern BEYOND_ASCII = Pattern.compile("[^\\n -~]");
  private static final DumpSettings YAML =
      DumpSettings.builder()
          .setSchema(new FailsafeSchema())
          .setDumpComments(true)
          .setSplitLines(false)
          .setWidth(Integer.MAX_VALUE)
          .build();

  private JobDraft() {}

  /** {@code overrides} are of the form {@code data.decimal=,}, and go into the draft. */
  public static String of(
      Path table,
      String labelColumn,
      List<String> overrides,
      Consumer<Notice> notes,
      ReadingProgress progress) {
    ObjectNode tree = Json.object();
    tree.putObject("data")
        .put("train", table.toAbsolutePath().normalize().toString())
        .put("label", labelColumn);
    JobText text = new JobText(table.toString(), tree);
    overrides.forEach(text::set);
    Job job = Job.read(text, Path.of(""));
    Fitting fitting = new Fitting(job, FittingRules.CURRENT);
    Staging staging =
        new Staging(new Tables(job.data(), Path.of("")), job.training().seed(), progress);
    Profile profile = fitting.profile(fitting.survey(staging, notes), notes);
    List<Label> labels = fitting.labels(profile, notes);

    ObjectNode given = tree.withObjectProperty("data");
    JsonNode columns = given.path("columns");
    List<NodeTuple> data = entries(given.without("columns"));
    Map<String, Column> fitted = new HashMap<>();
    profile.features().columns().forEach(column -> fitted.put(column.name(), column));
    Set<String> names = new LinkedHashSet<>(profile.names());
    columns.fieldNames().forEachRemaining(names::add);
    List<NodeTuple> settings = new ArrayList<>();
    for (String name : names) {
      JsonNode setting = columns.has(name) ? columns.path(name) : settingOf(fitted.get(name));
      settings.add(commented(name, flow(setting), profile.warnings().getOrDefault(name, "")));
    }
    data.add(block("columns", settings));

    List<NodeTuple> draft = new ArrayList<>(List.of(block("data", data)));
    List<NodeTuple> tasks = new ArrayList<>();
    for (Label label : labels) {
      String key = labels.size() == 1 ? "task" : label.name();
      tasks.add(commented(key, scalar(label.task().toString()), label.summary()));
    }
    draft.add(labels.size() == 1 ? tasks.get(0) : block("task", tasks));
    tree.withObjectProperty("model").putIfAbsent("type", job.resolved().at("/model/type"));
    draft.addAll(entries(tree.without(List.of("data", "task"))));
    Node root = new MappingNode(Tag.MAP, draft, FlowStyle.BLOCK);
    return new Present(YAML).emitToString(new Serialize(YAML).serializeOne(root).iterator());
  }

  /**
   * A draft as it is to be printed in {@code charset}. A job file is UTF-8, so in any other only
   * ASCII survives. All else in a draft lies between double quotes or in a comment, and so can be
   * escaped.
   */
  public static String printable(String draft, Charset charset) {
    Pattern escaped = charset.equals(UTF_8) ? INVISIBLE : BEYOND_ASCII;
    return escaped.matcher(draft).replaceAll(found -> escape(found.group().codePointAt(0)));
  }

  private static String escape(int character) {
    return Matcher.quoteReplacement(
        (character > 0xFFFF ? "\\U%08x" : "\\u%04x").formatted(character));
  }

  private static JsonNode settingOf(@Nullable Column column) {
    if (column == null) {
      return Json.MAPPER.valueToTree("ignore");
    }
    ObjectNode setting = ColumnSpec.settingOf(column);
    return setting.size() == 1 ? setting.path("type") : setting;
  }

  private static NodeTuple block(String key, List<NodeTuple> entries) {
    return new NodeTuple(scalar(key), new MappingNode(Tag.MAP, entries, FlowStyle.BLOCK));
  }

  private static NodeTuple commented(String key, Node value, String comment) {
    if (!comment.isEmpty()) {
      String line = " " + comment.replaceAll("\\R", " ");
      value.setInLineComments(
          List.of(new CommentLine(Optional.empty(), Optional.empty(), line, CommentType.IN_LINE)));
    }
    return new NodeTuple(scalar(key), value);
  }

  private static List<NodeTuple> entries(JsonNode object) {
    return object
        .propertyStream()
        .map(pair -> new NodeTuple(scalar(pair.getKey()), flow(pair.getValue())))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  private static Node flow(JsonNode value) {
    if (value.isObject()) {
      return new MappingNode(Tag.MAP, entries(value), FlowStyle.FLOW);
    } else if (value.isArray()) {
      return new SequenceNode(
          Tag.SEQ, value.valueStream().map(JobDraft::flow).toList(), FlowStyle.FLOW);
    }
    return value.isTextual()
        ? scalar(value.asText())
        : new ScalarNode(Tag.STR, value.toString(), ScalarStyle.PLAIN);
  }

  private static Node scalar(String text) {
    return new ScalarNode(
        Tag.STR,
        text,
        PLAIN.matcher(text).matches() ? ScalarStyle.PLAIN : ScalarStyle.DOUBLE_QUOTED);
  }
}
