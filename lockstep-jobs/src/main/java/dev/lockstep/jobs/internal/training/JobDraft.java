package dev.lockstep.jobs.internal.training;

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
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Drafts a job from a table, with each inference written out for the user to check. */
public final class JobDraft {
  private static final Pattern PLAIN =
      Pattern.compile("(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_/][\\w./-]*");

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
    Fitting fitting = new Fitting(job, job.architecture(), FittingRules.CURRENT);
    Staging staging = new Staging(new Tables(job.data(), Path.of("")), job.seed(), progress);
    Profile profile = fitting.profile(fitting.survey(staging, notes), notes);
    List<Label> labels = fitting.labels(profile);

    StringBuilder yaml = new StringBuilder("data:\n");
    JsonNode given = tree.path("data");
    given.properties().stream()
        .filter(pair -> !pair.getKey().equals("columns"))
        .forEach(pair -> line(yaml, "  ", pair.getKey(), pair.getValue(), ""));
    yaml.append("  columns:\n");
    Map<String, Column> fitted = new HashMap<>();
    profile.features().columns().forEach(column -> fitted.put(column.name(), column));
    Set<String> names = new LinkedHashSet<>(profile.names());
    given.path("columns").fieldNames().forEachRemaining(names::add);
    for (String name : names) {
      Column column = fitted.get(name);
      JsonNode setting =
          given.path("columns").has(name) ? given.path("columns").path(name) : settingOf(column);
      line(yaml, "    ", name, setting, profile.warnings().getOrDefault(name, ""));
    }
    yaml.append(labels.size() == 1 ? "" : "task:\n");
    for (Label label : labels) {
      line(
          yaml,
          labels.size() == 1 ? "" : "  ",
          labels.size() == 1 ? "task" : label.name(),
          Json.MAPPER.valueToTree(label.task().toString()),
          label.summary());
    }
    tree.withObjectProperty("model")
        .putIfAbsent("type", Json.MAPPER.valueToTree(job.resolved().at("/model/type").asText()));
    tree.properties().stream()
        .filter(pair -> !Set.of("data", "task").contains(pair.getKey()))
        .forEach(pair -> line(yaml, "", pair.getKey(), pair.getValue(), ""));
    return yaml.toString();
  }

  private static JsonNode settingOf(@Nullable Column column) {
    if (column == null) {
      return Json.MAPPER.valueToTree("ignore");
    }
    ObjectNode setting = ColumnSpec.settingOf(column);
    return setting.size() == 1 ? setting.path("type") : setting;
  }

  private static void line(
      StringBuilder yaml, String indent, String key, JsonNode value, String comment) {
    yaml.append(indent).append(scalar(key)).append(": ").append(flow(value));
    yaml.append(comment.isEmpty() ? "" : "  # " + comment.replaceAll("[^ -~]", "?")).append('\n');
  }

  private static String flow(JsonNode value) {
    if (value.isObject()) {
      return value.properties().stream()
          .map(pair -> scalar(pair.getKey()) + ": " + flow(pair.getValue()))
          .collect(Collectors.joining(", ", "{", "}"));
    } else if (value.isArray()) {
      return value.valueStream().map(JobDraft::flow).collect(Collectors.joining(", ", "[", "]"));
    }
    return value.isTextual() ? scalar(value.asText()) : value.toString();
  }

  /** In ASCII, so that it survives whatever encoding the shell gives the output. */
  private static String scalar(String text) {
    if (PLAIN.matcher(text).matches()) {
      return text;
    }
    return text.codePoints()
        .mapToObj(
            c ->
                c == '"' || c == '\\'
                    ? "\\" + (char) c
                    : c >= ' ' && c <= '~'
                        ? Character.toString(c)
                        : String.format(Locale.ROOT, c > 0xFFFF ? "\\U%08x" : "\\u%04x", c))
        .collect(Collectors.joining("", "\"", "\""));
  }
}
