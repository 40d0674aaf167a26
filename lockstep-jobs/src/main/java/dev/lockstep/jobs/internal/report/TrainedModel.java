package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.AnswerTally;
import dev.lockstep.jobs.internal.scoring.BinaryTally;
import dev.lockstep.jobs.internal.scoring.ClassTally;
import dev.lockstep.jobs.internal.scoring.FoldScores;
import dev.lockstep.jobs.internal.scoring.LabelTally;
import dev.lockstep.jobs.internal.scoring.NumberTally;
import dev.lockstep.jobs.internal.scoring.OperatingPoint;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A job's model, as the report tells of it.
 *
 * @param spec with the thresholds that were saved
 * @param source the training table, as the job names it
 * @param heldOut whether the {@code answers} are of rows that their model did not train on
 * @param folds null unless the model averages those of a cross-validation
 */
public record TrainedModel(
    ModelSpec spec,
    Thresholds thresholds,
    String source,
    long trainingRows,
    AnswerTally answers,
    boolean heldOut,
    @Nullable FoldScores folds) {

  /**
   * The scores that training took at one half, as they are at the thresholds that were chosen
   * afterwards. They have the names of a history.
   */
  public Map<String, Double> scoresAtChosenThresholds() {
    Map<String, Double> scores = new HashMap<>();
    for (Label label : spec.labels()) {
      if (thresholds.ruleOf(label).filter(rule -> !rule.isGiven()).isPresent()) {
        String prefix = spec.labels().size() == 1 ? "val_" : "val_" + label.name() + "_";
        operatingPoint(label).metrics().forEach((name, value) -> scores.put(prefix + name, value));
      }
    }
    return scores;
  }

  /** How a binary label is decided at its saved threshold. */
  OperatingPoint operatingPoint(Label label) {
    return ((BinaryTally) answers.of(label)).scores().at(((ClassLabel) label).effectiveThreshold());
  }

  String title() {
    return "Predicting " + String.join(", ", spec.labelNames());
  }

  /** For each label, a section on how the answers differ from it. */
  Html errors() {
    return Html.all(spec.labels().stream().map(this::errors));
  }

  private Html errors(Label label) {
    String kind = heldOut ? "validation row" : "training row";
    String offered = Spelling.count(answers.offered(), kind);
    Html scope =
        answers.rows() < answers.offered()
            ? Html.of("On a random %s of the %s.", answers.rows(), offered)
            : Html.of("On all %s.", offered);
    String weights = answers.isWeighted() ? " Every count is a sum of the rows' weights." : "";
    String counted =
        answers.rows(label) < answers.rows()
            ? " This label is scored on " + answers.rows(label) + " of them."
            : "";
    LabelTally tally = answers.of(label);
    Html body =
        answers.rows(label) == 0
            ? Html.NONE
            : switch (label.task()) {
              case BINARY -> BinarySection.of((ClassLabel) label, ((BinaryTally) tally).scores());
              case MULTICLASS -> MulticlassSection.of((ClassLabel) label, (ClassTally) tally);
              case REGRESSION -> RegressionSection.of(((NumberTally) tally).pairs());
            };
    String title = spec.labels().size() == 1 ? "Predictions" : "Predictions of " + label.name();
    return Html.section(title, Html.of("<p>%s%s%s</p>", scope, counted, weights), body);
  }
}
