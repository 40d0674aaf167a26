package dev.lockstep.jobs.internal.scoring;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.train.Report;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** What each fold's model scored on the rows that it did not train on. */
public record FoldScores(List<Fold> folds) {
  private static final String VALIDATED = "val_";

  /** {@code kept} is the validation of the weights that the fold's model has. */
  public record Fold(long trainingRows, long validationRows, Report kept) {
    public Map<String, Double> scores() {
      Map<String, Double> scores = new LinkedHashMap<>(kept.metrics());
      scores.keySet().removeIf(name -> !name.startsWith(VALIDATED));
      return scores;
    }
  }

  /** Over the folds in which a score is defined; NaN if there are none. */
  public Map<String, Double> means() {
    return summarised(FoldScores::mean);
  }

  /** Their sample standard deviations. */
  public Map<String, Double> deviations() {
    return summarised(
        values -> {
          double mean = mean(values);
          double squares = Arrays.stream(values).map(each -> Math.pow(each - mean, 2)).sum();
          return values.length < 2 ? Double.NaN : Math.sqrt(squares / (values.length - 1));
        });
  }

  private static double mean(double[] values) {
    return Arrays.stream(values).average().orElse(Double.NaN);
  }

  private Map<String, Double> summarised(ToDoubleFunction<double[]> summary) {
    Map<String, Double> all = new LinkedHashMap<>();
    for (String name : folds.get(0).scores().keySet()) {
      all.put(name, summary.applyAsDouble(definedValues(name)));
    }
    return all;
  }

  private double[] definedValues(String name) {
    return folds.stream()
        .mapToDouble(fold -> fold.kept().metric(name))
        .filter(Double::isFinite)
        .toArray();
  }

  /** A line for each fold, and then the means with their deviations. */
  public List<Notice> describe() {
    List<Notice> lines = new ArrayList<>();
    for (Fold fold : folds) {
      lines.add(
          Notice.info("fold " + (lines.size() + 1) + ": " + spelt(fold.scores(), name -> "")));
    }
    Map<String, Double> deviations = deviations();
    UnaryOperator<String> spread =
        name -> {
          int defined = definedValues(name).length;
          String among = defined < folds.size() ? ", in " + Spelling.count(defined, "fold") : "";
          return String.format(Locale.ROOT, " (std %.2g%s)", deviations.get(name), among);
        };
    lines.add(Notice.info("mean of " + folds.size() + " folds: " + spelt(means(), spread)));
    return lines;
  }

  private static String spelt(Map<String, Double> scores, UnaryOperator<String> remark) {
    return scores.keySet().stream()
        .map(
            name ->
                String.format(Locale.ROOT, "%s %.4g%s", name, scores.get(name), remark.apply(name)))
        .collect(Collectors.joining(", "));
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object();
    ArrayNode list = json.putArray("folds");
    for (Fold fold : folds) {
      ObjectNode line = Json.object().put("fold", list.size() + 1);
      line.put("training_rows", fold.trainingRows()).put("validation_rows", fold.validationRows());
      line.put("epoch", fold.kept().epoch()).put("step", fold.kept().step());
      Json.putNumbers(line, fold.scores());
      list.add(line);
    }
    Json.putNumbers(json.putObject("mean"), means());
    Json.putNumbers(json.putObject("std"), deviations());
    return json;
  }
}
