package dev.lockstep.train;

import dev.lockstep.BadInputException;
import java.util.List;

/**
 * Refuses to steer a run by a value that has never been defined. Every validation has the same
 * rows, so it would stay undefined. One that only becomes NaN later is just no improvement.
 */
final class UndefinedMonitor {
  private UndefinedMonitor() {}

  /** Call it after each validation. {@code watcher} is what goes by the value. */
  static void refuse(String watcher, String name, List<Report> validations) {
    if (validations.stream()
        .allMatch(each -> Double.isNaN(each.metrics().getOrDefault(name, 0.0)))) {
      throw error(watcher, name);
    }
  }

  static BadInputException error(String watcher, String name) {
    return new BadInputException(
        watcher + " watches " + name + ", which is undefined: " + reason(name));
  }

  private static String reason(String name) {
    String remedy = ". Validate on more or other rows, or monitor val_loss.";
    if (name.matches("val_(log_)?loss(_.*)?|.*_log_loss")) {
      return "no validation row counts, since each has a weight of 0 or a label that is ignored or unseen, or else the model answers NaN for one. Check the validation data.";
    } else if (name.endsWith("_group_auc")) {
      return "no group has both classes among the validation rows that count" + remedy;
    } else if (name.endsWith("_auc")) {
      return "the validation rows that count are all of one class" + remedy;
    } else if (name.endsWith("_average_precision")) {
      return "no validation row that counts is of the positive class" + remedy;
    }
    return "it is NaN on the validation rows" + remedy;
  }
}
