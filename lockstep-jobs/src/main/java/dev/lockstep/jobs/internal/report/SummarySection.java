package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.BinaryTally;
import dev.lockstep.jobs.internal.scoring.FoldScores;
import dev.lockstep.jobs.internal.scoring.LabelTally;
import dev.lockstep.jobs.internal.scoring.NumberTally;
import dev.lockstep.jobs.internal.scoring.OperatingPoint;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.train.History;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The top of the report: what was predicted, from which rows, and how well. */
final class SummarySection {
  private static final String TITLE = "Summary";

  private SummarySection() {}

  /** For a run that has only its scores to show. */
  static Html of(History history, Map<String, Double> constant, Baseline baseline) {
    return Html.section(TITLE, table(scoresOf(history), constant, baseline));
  }

  static Html of(History history, Map<String, Double> constant, TrainedModel model) {
    List<Label> labels = model.spec().labels();
    FoldScores folds = model.folds();
    Map<String, Double> scores = folds == null ? scoresOf(history) : folds.means();
    boolean validated = !history.validations().isEmpty();
    // Training scored these at one half, and the label's own paragraph has them as they are.
    scores.keySet().removeAll(model.scoresAtChosenThresholds().keySet());
    if (!scores.keySet().stream().map(MetricTitles::plain).allMatch(MetricTitles::isLoss)) {
      scores.keySet().removeIf(key -> MetricTitles.isLoss(MetricTitles.plain(key)));
    }
    return Html.section(
        TITLE,
        Html.of(
            "<p>The model predicts %s, from %s. It learned from %s of <code>%s</code>. %s</p>",
            Html.joined(" and ", labels.stream().map(SummarySection::subject)),
            Spelling.count(model.spec().features().columns().size(), "column"),
            Spelling.count(model.trainingRows(), "row"),
            model.source(),
            basis(history, model, validated)),
        table(scores, constant, Baseline.CONSTANT),
        Html.all(labels.stream().map(label -> inWords(label, model))));
  }

  private static Html subject(Label label) {
    List<String> classes = label.classes();
    return switch (label.task()) {
      case BINARY ->
          Html.of(
              "whether <b>%s</b> is <q>%s</q> or <q>%s</q>",
              label.name(), classes.get(1), classes.get(0));
      case MULTICLASS ->
          Html.of("which of %s classes <b>%s</b> is", (long) classes.size(), label.name());
      case REGRESSION -> Html.of("the number <b>%s</b>", label.name());
    };
  }

  private static String basis(History history, TrainedModel model, boolean validated) {
    if (!validated) {
      return "The table's scores are of those same rows, so expect worse on new ones.";
    }
    List<String> chosen = new ArrayList<>();
    history.best().ifPresent(best -> chosen.add("the step to keep"));
    chosen.addAll(model.thresholds().choosesAny() ? List.of("the threshold") : List.of());
    String rows = Spelling.count(model.answers().offered(), "validation row");
    String caveat = " Those also chose %s, so new rows may score a little worse.";
    FoldScores folds = model.folds();
    String scored =
        folds == null
            ? "It is scored on " + rows + " that it did not train on."
            : "It averages %s models, each trained without one fold of those rows. The scores are their means, each on the rows that it did not train on."
                .formatted(folds.folds().size());
    return scored + (chosen.isEmpty() ? "" : caveat.formatted(String.join(" and ", chosen)));
  }

  /** The kept weights' scores on the validation rows or, with none, on the training rows. */
  private static Map<String, Double> scoresOf(History history) {
    Map<String, Double> scores =
        new LinkedHashMap<>(history.best().orElse(history.last()).metrics());
    if (scores.keySet().stream().anyMatch(key -> key.startsWith("val_"))) {
      scores.keySet().removeIf(key -> !key.startsWith("val_"));
    }
    return scores;
  }

  private static Html table(
      Map<String, Double> scores, Map<String, Double> constant, Baseline rival) {
    List<List<?>> rows = new ArrayList<>();
    scores.forEach(
        (key, score) -> {
          String name = MetricTitles.plain(key);
          Object baseline = constant.containsKey(key) ? constant.get(key) : "";
          rows.add(
              List.of(
                  MetricTitles.title(name),
                  Html.of("<b>%s</b>", score),
                  baseline,
                  MetricTitles.meaning(name)));
        });
    List<String> head = List.of("", "model", constant.isEmpty() ? "" : rival.title, "");
    String note = constant.isEmpty() ? "" : rival.meaning;
    return rows.isEmpty()
        ? Html.NONE
        : Html.of(
            "<div class=\"scores\">%s</div><p class=\"note\">%s</p>", Html.table(head, rows), note);
  }

  private static Html inWords(Label label, TrainedModel model) {
    LabelTally tally = model.answers().of(label);
    if (tally instanceof NumberTally numbers) {
      return Html.of(
          "<p>Half of its predictions of <b>%s</b> are within %s of the actual value, and nine in ten within %s.</p>",
          label.name(),
          RegressionSection.errorWithin(numbers.pairs(), 0.5),
          RegressionSection.errorWithin(numbers.pairs(), 0.9));
    } else if (tally instanceof BinaryTally) {
      OperatingPoint at = model.operatingPoint(label);
      String origin =
          model
              .thresholds()
              .ruleOf(label)
              .map(rule -> rule.isGiven() ? "as given" : "chosen for " + rule.aim())
              .orElse("the default");
      return Html.of(
          "<p>At a threshold of <b>%s</b> (%s), it %s. Its F1 is %s, and it is right on %s of all rows, against %s for always giving the commoner answer.</p>",
          Decimals.exact(at.threshold()),
          origin,
          finds(label, at),
          Html.share(at.f1()),
          Html.percent(at.accuracy()),
          Html.percent(Math.max(at.positiveShare(), 1 - at.positiveShare())));
    }
    return Html.NONE;
  }

  private static Html finds(Label label, OperatingPoint at) {
    Html positive = Html.of("%s is <q>%s</q>", label.name(), label.classes().get(1));
    return at.predictedShare() == 0
        ? Html.of("never says that %s", positive)
        : Html.of(
            "finds <b>%s</b> of the rows where %s (recall), and is right <b>%s</b> of the times that it says so (precision)",
            Html.percent(at.recall()), positive, Html.percent(at.precision()));
  }
}
