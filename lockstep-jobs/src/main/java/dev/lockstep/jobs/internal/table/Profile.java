package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.Label;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What one pass over the training rows found.
 *
 * @param names all the columns that were looked at, also those left out of the features
 * @param warnings by column
 * @param lackingRareValues categories whose id for rare values no row would train
 */
public record Profile(
    Features features,
    LabelProfile labels,
    List<String> names,
    Map<String, String> warnings,
    List<String> lackingRareValues) {
  /** About 300 MB of counts for all columns together. */
  private static final int VALUES_TALLIED = 3_000_000;

  private record Rest(
      LabelProfile labels,
      List<String> names,
      Map<String, String> warnings,
      List<String> lackingRareValues) {}

  static Profile of(DataSection data, long seed) {
    List<String> names = data.featureNames();
    List<String> read = names.stream().filter(name -> data.spec(name).needsValues()).toList();
    Map<String, ColumnSurvey> surveys = new LinkedHashMap<>();
    names.forEach(
        name ->
            surveys.put(
                name,
                new ColumnSurvey(
                    name, data.spec(name), VALUES_TALLIED / Math.max(2, read.size()))));
    ColumnSurvey[] reading = read.stream().map(surveys::get).toArray(ColumnSurvey[]::new);
    LabelSurvey labels = new LabelSurvey(data.label);
    HoldOut holdOut = new HoldOut(data.heldOut, seed);
    data.train.scanLabelled(
        Stream.concat(read.stream(), Stream.of(data.label)).toList(),
        remark -> {},
        (cells, where) -> {
          if (holdOut.next()) {
            labels.addHeldOut(requireNonNull(cells[reading.length]));
          } else {
            labels.add(requireNonNull(cells[reading.length]), where);
            for (int i = 0; i < reading.length; i++) {
              reading[i].add(cells[i], where);
            }
          }
        });
    LabelProfile found = labels.profile();
    Require.that(
        !found.values().isEmpty(), data.train.table() + " has no rows with a label to train on");
    return fit(surveys, found, data.train.table());
  }

  static Profile fromJson(JsonNode json, Path file) {
    Rest rest = Json.MAPPER.convertValue(json.path("rest"), Rest.class);
    Features features =
        Features.fromJson(Setting.root(json, path -> file.toString()).get("columns"));
    return new Profile(
        features, rest.labels(), rest.names(), rest.warnings(), rest.lackingRareValues());
  }

  JsonNode toJson() {
    return Json.object()
        .<ObjectNode>set("columns", features.toJson())
        .set("rest", Json.MAPPER.valueToTree(new Rest(labels, names, warnings, lackingRareValues)));
  }

  /** A table of the columns for the user to check, and then the warnings. */
  public List<String> describe(Label label) {
    Map<String, String> summaries = new LinkedHashMap<>();
    features.columns().forEach(column -> summaries.put(column.name(), column.summary()));
    summaries.put(label.name(), label.summary());
    int width = Math.min(32, summaries.keySet().stream().mapToInt(String::length).max().orElse(0));
    List<String> lines = new ArrayList<>();
    summaries.forEach(
        (name, summary) ->
            lines.add(
                "  "
                    + Spelling.printable(name)
                    + " ".repeat(Math.max(0, width - name.length()))
                    + "  "
                    + summary));
    Map<String, String> all = new LinkedHashMap<>(warnings);
    labels.doubt(label).ifPresent(doubt -> all.put(label.name(), doubt));
    all.forEach(
        (name, warning) -> lines.add("warning: column " + Spelling.quote(name) + " " + warning));
    return lines;
  }

  private static Profile fit(Map<String, ColumnSurvey> surveys, LabelProfile labels, Table table) {
    List<Column> columns = new ArrayList<>();
    Map<String, String> warnings = new LinkedHashMap<>();
    List<String> lacking = new ArrayList<>();
    surveys.forEach(
        (name, survey) -> {
          ColumnSurvey.Finding finding = survey.fit();
          Optional.ofNullable(finding.column()).ifPresent(columns::add);
          if (!finding.warning().isEmpty()) {
            warnings.put(name, finding.warning());
          }
          if (finding.lacksRareValues()) {
            lacking.add(name);
          }
        });
    Require.that(
        !columns.isEmpty(),
        table + " has no column to learn from" + (warnings.isEmpty() ? "" : ": " + warnings));
    return new Profile(
        new Features(columns), labels, List.copyOf(surveys.keySet()), warnings, lacking);
  }
}
