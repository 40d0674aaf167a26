package dev.lockstep.model;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What a job's model says about one row. If it has several labels, choose one with {@link #of}. */
public final class Prediction {
  private final List<Label> labels;

  /** For each label, the probability of each class or, with no classes, the predicted number. */
  private final List<double[]> answers;

  /** For each label, or empty if none were asked for. */
  private final List<List<Reason>> reasons;

  private final List<String> unknown;

  Prediction(
      List<Label> labels,
      List<double[]> answers,
      List<List<Reason>> reasons,
      List<String> unknown) {
    this.labels = labels;
    this.answers = answers;
    this.reasons = reasons;
    this.unknown = unknown;
  }

  /** What it says about one label column. */
  public Prediction of(String column) {
    int index = indexOf(column, names());
    return new Prediction(
        List.of(labels.get(index)),
        List.of(answers.get(index)),
        reasons.isEmpty() ? reasons : List.of(reasons.get(index)),
        unknown);
  }

  /**
   * The likeliest class, or for a binary task the one that {@link Model#threshold} decides on,
   * spelt as in the training data. For a regression, the number as text.
   */
  public String label() {
    return classes().isEmpty()
        ? Cells.text(value())
        : classes().get((int) only().prediction(answers.get(0)));
  }

  /** A regression's number, in the label's units. */
  public double value() {
    if (!classes().isEmpty()) {
      throw new IllegalStateException("a classifier predicts a label(), not a value()");
    }
    return answers.get(0)[0];
  }

  /** That of the positive class for a binary task, and otherwise that of the likeliest. */
  public double probability() {
    if (!(only() instanceof ClassLabel label)) {
      throw new IllegalStateException("a regression predicts a value(), not a probability()");
    }
    return label.probability(answers.get(0));
  }

  /** That of each class; empty for a regression. */
  public Map<String, Double> probabilities() {
    Map<String, Double> all = new LinkedHashMap<>();
    classes().forEach(name -> all.put(name, answers.get(0)[all.size()]));
    return all;
  }

  /** The columns that moved the answer most, in that order, if {@link Model#explain} gave it. */
  public List<Reason> reasons() {
    String label = only().name();
    if (reasons.isEmpty()) {
      throw new IllegalStateException(
          "only Model.explain finds the reasons for an answer about " + Spelling.quote(label));
    }
    return reasons.get(0);
  }

  /** The columns in which the row had a category that training saw rarely or never. */
  public List<String> unknownCategories() {
    return unknown;
  }

  @Override
  public String toString() {
    if (labels.size() > 1) {
      return names().stream().map(name -> name + ": " + of(name)).collect(Collectors.joining(", "));
    }
    return classes().isEmpty() ? label() : label() + " " + probabilities();
  }

  static int indexOf(String column, List<String> labels) {
    Require.that(
        labels.contains(column),
        "there is no label " + Spelling.quote(column) + ". " + Spelling.hint(column, labels));
    return labels.indexOf(column);
  }

  private List<String> names() {
    return labels.stream().map(Label::name).toList();
  }

  private List<String> classes() {
    return only().classes();
  }

  private Label only() {
    if (labels.size() > 1) {
      throw new IllegalStateException(
          "the model has the labels " + names() + "; choose one with of(column)");
    }
    return labels.get(0);
  }
}
