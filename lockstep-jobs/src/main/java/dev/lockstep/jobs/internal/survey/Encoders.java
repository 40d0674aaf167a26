package dev.lockstep.jobs.internal.survey;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import java.util.List;

/**
 * All that was fitted on a run's training rows. With the job, it decides what each row becomes.
 *
 * @param hidden the categories that lose a few values in staging, to train the id for unseen ones
 * @param defaults those of the job that follow from the table, or from a checkpoint
 */
public record Encoders(
    Features features,
    List<Label> labels,
    List<String> hidden,
    Notation notation,
    FittingRules rules,
    ObjectNode defaults) {
  /** How many rows there are for each one that hides a category's value. */
  public static final int ONE_UNSEEN_IN = 200;

  public static Encoders fromJson(Setting json) {
    return new Encoders(
        ModelSpec.featuresOf(json),
        ModelSpec.labelsOf(json),
        json.get("hidden").texts(),
        Notation.of(json),
        json.get("rules").choice(FittingRules.class, FittingRules.FORMAT_1),
        json.get("defaults").tree());
  }

  /** Reads what {@link #toJson} gave in another process. */
  public static Encoders parse(String json) {
    return fromJson(Setting.root(Json.parse(json), path -> "the fitted columns"));
  }

  public Encoders hiding(List<String> categories) {
    return new Encoders(features, labels, categories, notation, rules, defaults);
  }

  public Encoders with(ObjectNode otherDefaults) {
    return new Encoders(features, labels, hidden, notation, rules, otherDefaults);
  }

  public ObjectNode toJson() {
    return ofRows().set("defaults", defaults);
  }

  /** The part of {@link #toJson} that decides what each row becomes. */
  public ObjectNode ofRows() {
    ObjectNode json = ModelSpec.toJson(features, labels).put("rules", Setting.spell(rules));
    hidden.forEach(json.putArray("hidden")::add);
    return notation.addTo(json);
  }
}
