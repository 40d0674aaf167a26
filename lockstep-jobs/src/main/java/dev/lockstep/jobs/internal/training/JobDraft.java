package dev.lockstep.jobs.internal.training;

import static dev.lockstep.jobs.internal.settings.JobYaml.block;
import static dev.lockstep.jobs.internal.settings.JobYaml.entries;
import static dev.lockstep.jobs.internal.settings.JobYaml.flow;
import static dev.lockstep.jobs.internal.settings.JobYaml.scalar;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.JobYaml;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.survey.ColumnSpec;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Label;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.comments.CommentLine;
import org.snakeyaml.engine.v2.comments.CommentType;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;

/** Drafts a job from a table, with each inference written out for the user to check. */
public final class JobDraft {
  private JobDraft() {}

  /** {@code overrides} are of the form {@code data.decimal=,}, and go into the draft. */
  public static String of(
      Path table,
      String labelColumn,
      List<String> overrides,
      Consumer<Notice> notes,
      ReadingProgress progress) {
    JobText text = JobText.ofTable(table.toAbsolutePath().normalize(), labelColumn, overrides);
    ObjectNode tree = text.tree();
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
    return JobYaml.document(draft);
  }

  private static JsonNode settingOf(@Nullable Column column) {
    if (column == null) {
      return Json.MAPPER.valueToTree("ignore");
    }
    ObjectNode setting = ColumnSpec.settingOf(column);
    return setting.size() == 1 ? setting.path("type") : setting;
  }

  private static NodeTuple commented(String key, Node value, String comment) {
    if (!comment.isEmpty()) {
      String line = " " + comment.replaceAll("\\R", " ");
      value.setInLineComments(
          List.of(new CommentLine(Optional.empty(), Optional.empty(), line, CommentType.IN_LINE)));
    }
    return new NodeTuple(scalar(key), value);
  }
}
