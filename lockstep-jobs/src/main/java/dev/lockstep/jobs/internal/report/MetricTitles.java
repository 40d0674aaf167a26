package dev.lockstep.jobs.internal.report;

import java.util.List;
import java.util.Optional;

/** What the report calls the values of a history, such as {@code val_fraud_log_loss}. */
final class MetricTitles {
  private record Known(String name, String title, String meaning) {}

  /** One whose name ends in another's comes first. */
  private static final List<Known> KNOWN =
      List.of(
          new Known("group_auc", "group AUC", "the AUC within each group; 1 is best"),
          new Known("auc", "AUC", "how often a class's row outranks another row; 1 is best"),
          new Known(
              "average_precision",
              "average precision",
              "the precision over all recalls; 1 is best"),
          new Known("accuracy", "accuracy", "the share of rows that are right"),
          new Known("precision", "precision", "the share of a class's predictions that are right"),
          new Known("recall", "recall", "the share of a class's rows that are found"),
          new Known("f1", "F1", "precision and recall in one number; 1 is best"),
          new Known("log_loss", "log loss", "the error of the probabilities; 0 is best"),
          new Known("rmse", "RMSE", "the root of the mean squared error, in the label's units"),
          new Known("mse", "MSE", "the mean squared error"),
          new Known("mae", "MAE", "the mean error, in the label's units"),
          new Known("mrr", "MRR", "the mean of 1 over the next item's rank; 1 is best"),
          new Known("coverage", "coverage", "the share of items that are in somebody's top ten"),
          new Known("loss", "loss", "what training makes low"));

  private MetricTitles() {}

  static String plain(String key) {
    return key.replaceFirst("^val_", "");
  }

  static boolean isLoss(String name) {
    return name.equals("loss") || name.startsWith("loss_");
  }

  /** Of a {@link #plain} name, such as "fraud: log loss". */
  static String title(String name) {
    if (name.startsWith("loss_")) {
      return name.substring("loss_".length()) + ": loss";
    }
    return find(name)
        .map(
            known ->
                name.substring(0, name.length() - known.name.length()).replaceFirst("_$", ": ")
                    + known.title)
        .orElse(
            name.replaceFirst("top_(\\d+)$", "top $1")
                .replaceFirst("^hit_(\\d+)$", "hit rate at $1")
                .replaceFirst("^ndcg_(\\d+)$", "NDCG at $1"));
  }

  static String meaning(String name) {
    return find(name).map(Known::meaning).orElse("");
  }

  private static Optional<Known> find(String name) {
    return KNOWN.stream().filter(known -> ("_" + name).endsWith("_" + known.name)).findFirst();
  }
}
