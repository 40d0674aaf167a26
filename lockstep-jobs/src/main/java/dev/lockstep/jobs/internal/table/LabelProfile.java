package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.ClassLabel;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.NumberLabel;
import dev.lockstep.model.internal.Task;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What the training labels look like.
 *
 * @param values the distinct ones in order; one more than {@link #MAX_CLASSES} if there are too
 *     many
 */
public record LabelProfile(
    String name,
    List<String> values,
    boolean numeric,
    boolean whole,
    double mean,
    double deviation) {
  static final int MAX_CLASSES = 100_000;

  /** Whole numbers with more distinct values than this are taken for a quantity. */
  private static final int MOST_NUMBERED_CLASSES = 20;

  /**
   * Decides what is predicted, and how labels are encoded.
   *
   * @param asked the job's task, or null to infer one
   * @param outputs how many the model has, if its own settings say
   */
  public Label fit(@Nullable Task asked, OptionalInt outputs) {
    Task task = asked != null ? asked : infer(outputs);
    if (task == Task.REGRESSION) {
      return new NumberLabel(name, mean, deviation);
    }
    // With a model of fixed width, whole numbers are class numbers, and the encoder checks their
    // range.
    if (whole
        && outputs.isPresent()
        && (task == Task.MULTICLASS ? outputs.getAsInt() > 1 : values.size() != 2)) {
      return new ClassLabel(
          name, task, ClassLabel.numbered(task == Task.BINARY ? 2 : outputs.getAsInt()));
    }
    Require.that(
        values.size() <= MAX_CLASSES,
        "the label "
            + Spelling.quote(name)
            + " has over "
            + MAX_CLASSES
            + " classes, which is the limit");
    return new ClassLabel(name, task, values);
  }

  private Task infer(OptionalInt outputs) {
    if (outputs.orElse(0) > 2) {
      return Task.MULTICLASS;
    } else if (outputs.orElse(0) == 2 || values.size() <= 2) {
      return Task.BINARY;
    }
    boolean quantity =
        numeric && (outputs.isPresent() || !whole || values.size() > MOST_NUMBERED_CLASSES);
    return quantity ? Task.REGRESSION : Task.MULTICLASS;
  }
}
