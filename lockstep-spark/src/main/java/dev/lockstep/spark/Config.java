package dev.lockstep.spark;

import java.util.List;
import java.util.Map;

/**
 * What a {@link Factory} gets: the estimator's {@code config} map, and what the data has decided.
 * Only Lockstep implements this interface.
 */
public interface Config extends Map<String, Object> {
  /** A value that must be there, and be a number. */
  double number(String key);

  /** A value that must be there, and be a whole number. */
  int count(String key);

  /**
   * The shape of one row of each of the model's inputs. {@code numbers} has the numbers, booleans
   * and dates, standardised; {@code categories} has the categories' ids; {@code tensor.NAME} is an
   * array or a vector; {@code bag.NAME} has the ids of a list of strings; and {@code sequence.NAME}
   * those of a history, as its target has them.
   */
  Map<String, List<Long>> inputs();

  /** How many numbers one row has in all inputs but the ids: what a first linear layer takes. */
  int width();

  /**
   * By column, how many ids a category or a bag has. Categories come first, in their input's order.
   */
  Map<String, Integer> ids();

  /** How many outputs the labels need: one for a number or two classes, and else one per class. */
  int outputs();

  /** For a loss or metrics, the label column that they are for. Otherwise the first. */
  String label();
}
