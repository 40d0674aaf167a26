package dev.lockstep.internal;

import java.util.regex.Pattern;

/** What the name of a value says about it, where no metric is at hand to ask. */
public final class MetricNames {
  /** The end of the name counts, since that of an output may come first. */
  private static final Pattern SCORE =
      Pattern.compile("(.*_)?(accuracy|precision|recall|f1|auc|top_\\d+)");

  /** The terms of a loss are named after their outputs, whatever those are called. */
  private static final Pattern LOSS_TERM = Pattern.compile("(val_)?loss_.*");

  private MetricNames() {}

  /** True for such as {@code val_auc}. False for losses, errors and unknown names. */
  public static boolean higherIsBetter(String name) {
    return SCORE.matcher(name).matches() && !LOSS_TERM.matcher(name).matches();
  }
}
