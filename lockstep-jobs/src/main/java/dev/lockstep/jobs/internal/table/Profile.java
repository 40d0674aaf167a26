package dev.lockstep.jobs.internal.table;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.Label;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What one pass over the training rows found: the fitted columns, and the labels. */
public record Profile(Features features, LabelProfile labels) {
  static Profile of(DataSection data, long seed) {
    List<String> names = data.featureNames();
    Map<String, ColumnSurvey> surveys = new LinkedHashMap<>();
    names.forEach(name -> surveys.put(name, new ColumnSurvey(name, data.spec(name))));
    List<String> read = names.stream().filter(name -> data.spec(name).needsValues()).toList();
    List<ColumnSurvey> reading = read.stream().map(surveys::get).toList();
    LabelSurvey labels = new LabelSurvey(data.label);
    HoldOut holdOut = new HoldOut(data.heldOut, seed);
    data.train.scan(
        Stream.concat(read.stream(), Stream.of(data.label)).toList(),
        cells -> {
          Object label = cells[read.size()];
          if (label != null && !Cells.isMissing(label) && !holdOut.next()) {
            labels.add(label);
            for (int i = 0; i < read.size(); i++) {
              Object cell = cells[i];
              if (cell != null && !Cells.isMissing(cell)) {
                reading.get(i).add(cell);
              }
            }
          }
        });
    LabelProfile found = labels.profile();
    Require.that(!found.values().isEmpty(), data.train + " has no rows with a label to train on");
    return new Profile(
        new Features(surveys.values().stream().map(ColumnSurvey::fit).toList()), found);
  }

  static Profile fromJson(JsonNode json, Path file) {
    Features features =
        Features.fromJson(Setting.root(json, path -> file.toString()).get("columns"));
    return new Profile(features, Json.MAPPER.convertValue(json.path("labels"), LabelProfile.class));
  }

  JsonNode toJson() {
    return Json.object()
        .<ObjectNode>set("columns", features.toJson())
        .set("labels", Json.MAPPER.valueToTree(labels));
  }

  /** A table of the columns, for the user to check. */
  public List<String> describe(Label label) {
    Map<String, String> lines = new LinkedHashMap<>();
    features.columns().forEach(column -> lines.put(column.name(), column.summary()));
    lines.put(label.name(), label.summary());
    int width = Math.min(32, lines.keySet().stream().mapToInt(String::length).max().orElse(0));
    return lines.entrySet().stream()
        .map(
            line ->
                "  "
                    + Spelling.printable(line.getKey())
                    + " ".repeat(Math.max(0, width - line.getKey().length()))
                    + "  "
                    + line.getValue())
        .toList();
  }
}
