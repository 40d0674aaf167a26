package dev.lockstep.model;

import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Label;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a job's model says about one row. */
public final class Prediction {
  private final List<String> classes;

  /** The probability of each class or, with no classes, the predicted number. */
  private final double[] values;

  private final boolean binary;
  private final List<String> unknown;

  Prediction(List<String> classes, boolean binary, double[] values, List<String> unknown) {
    this.classes = classes;
    this.binary = binary;
    this.values = values;
    this.unknown = unknown;
  }

  /** The likeliest class, spelt as in the training data. For a regression, the number as text. */
  public String label() {
    return classes.isEmpty() ? Cells.text(values[0]) : classes.get(Label.likeliest(values));
  }

  /** A regression's number, in the label's units. */
  public double value() {
    if (!classes.isEmpty()) {
      throw new IllegalStateException("a classifier predicts a label(), not a value()");
    }
    return values[0];
  }

  /** That of the positive class for a binary task, and otherwise that of the likeliest. */
  public double probability() {
    if (classes.isEmpty()) {
      throw new IllegalStateException("a regression predicts a value(), not a probability()");
    }
    return values[binary ? 1 : Label.likeliest(values)];
  }

  /** That of each class; empty for a regression. */
  public Map<String, Double> probabilities() {
    Map<String, Double> all = new LinkedHashMap<>();
    classes.forEach(name -> all.put(name, values[all.size()]));
    return all;
  }

  /** The columns in which the row had a category that training saw rarely or never. */
  public List<String> unknownCategories() {
    return unknown;
  }

  @Override
  public String toString() {
    return classes.isEmpty() ? label() : label() + " " + probabilities();
  }
}
