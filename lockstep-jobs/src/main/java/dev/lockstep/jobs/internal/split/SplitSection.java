package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.columns.DateColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Task;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a job divides its training table: {@code data.split}, with the fraction or the folds.
 *
 * @param time the column whose latest rows validate
 * @param group the column whose equal values stay together
 * @param fraction the share that is held out; 0 for none
 * @param folds 0 unless the job cross-validates
 */
public record SplitSection(
    @Nullable String time, @Nullable String group, double fraction, int folds)
    implements Serializable {
  /** {@code setting} is {@code data.split}. */
  public static SplitSection read(
      Setting setting, List<String> labels, double fraction, int folds) {
    if (setting.isPresent() && !setting.isMap()) {
      throw setting.error("must be {time: COLUMN} or {group: COLUMN}");
    }
    String time = columnOf(setting.get("time"), labels);
    String group = columnOf(setting.get("group"), labels);
    setting.rejectUnknownKeys();
    if (setting.isPresent() && (time == null) == (group == null)) {
      throw setting.error("must name one column, as {time: COLUMN} or {group: COLUMN}");
    } else if (time != null && folds > 0) {
      throw setting.error(
          "by time does not go with train.folds: most folds would train on rows later than those that they are scored on. Remove train.folds to validate on the latest rows.");
    }
    return new SplitSection(time, group, fraction, folds);
  }

  private static @Nullable String columnOf(Setting setting, List<String> labels) {
    if (setting.isPresent() && labels.contains(setting.text())) {
      throw setting.error("cannot be the label");
    }
    return setting.isPresent() ? setting.text() : null;
  }

  /** The one that {@code data.split} names. */
  public Optional<String> column() {
    return Optional.ofNullable(time != null ? time : group);
  }

  /** Whether any row of the training table validates. */
  public boolean divides() {
    return fraction > 0 || folds > 0;
  }

  /** How many of the rows that the columns were {@code fitted} on each model trains on. */
  public long rowsOfOneFit(long fitted) {
    return folds > 0 ? fitted - fitted / folds : fitted;
  }

  /**
   * What has to be counted before the rows can be divided. Empty if a {@link RandomSplit} serves.
   *
   * @param tasks by label, where they are not inferred
   * @param order that of the {@link #time} column's dates
   */
  public Optional<SplitSurvey> survey(
      List<String> labels,
      Map<String, Task> tasks,
      Dates.Order order,
      long seed,
      FittingRules rules) {
    if (time != null) {
      return Optional.of(new TimeCounts(this, time, order));
    } else if (group != null) {
      return Optional.of(new GroupCounts(this, group, seed));
    }
    List<String> classes =
        labels.stream()
            .filter(label -> tasks.getOrDefault(label, Task.MULTICLASS).hasClasses())
            .toList();
    return folds > 0 || (fraction > 0 && rules.stratifies() && !classes.isEmpty())
        ? Optional.of(new StratumCounts(this, classes, tasks.keySet(), seed))
        : Optional.empty();
  }

  /** That rows which have dates are divided at random, if they are. */
  public Optional<Notice> adviceOn(Features features) {
    String advice =
        "column %s has dates, and the %s random. If the model is to predict later rows, that may flatter it: %sset data.split to {time: %1$s}.";
    return features.of(DateColumn.class).stream()
        .filter(dates -> divides() && column().isEmpty())
        .findFirst()
        .map(dates -> Spelling.quote(dates.name()))
        .map(
            name ->
                folds > 0
                    ? advice.formatted(name, "folds are", "remove train.folds, and ")
                    : advice.formatted(name, "hold-out is", ""))
        .map(Notice::info);
  }

  /** How many of so many rows are to be held out. It throws if that leaves a side empty. */
  long heldOf(long rows, String table) {
    long held = Math.round(rows * fraction);
    String share = Spelling.count(rows, "row") + ", and a fraction of " + fraction;
    Require.that(
        held > 0,
        "%s has too few rows to hold any out (%s); raise data.validation, or %s"
            .formatted(
                table, share, column().isPresent() ? "remove data.split" : "give train.epochs"));
    Require.that(
        held < rows,
        "%s has too few rows to leave any for training (%s); lower data.validation"
            .formatted(table, share));
    return held;
  }
}
