package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.nio.charset.Charset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The rules that turn a {@link Profile} into encoders, by the format that brought them in. A run
 * keeps those that it began with, so this is the one place where an older rule lives on.
 *
 * <p>A checkpoint of format 1 holds no encoders, and they are fitted again. That needs the rows of
 * {@link HoldOut}, the ids of {@link ValueCounts} and the scaling of {@link NumberSurvey}, which
 * both formats share so far. Whoever changes one of them keeps its present form here.
 */
public enum FittingRules {
  FORMAT_1 {
    @Override
    public Profile apply(Profile profile, Map<String, Task> tasks) {
      return profile.with(
          profile.features().columns().stream()
              .map(column -> column instanceof TensorColumn list ? list.unstandardised() : column)
              .toList(),
          Map.of());
    }
  },
  FORMAT_2 {
    @Override
    public Profile apply(Profile profile, Map<String, Task> tasks) {
      return withoutLeaks(profile, tasks);
    }
  };

  /** For a run that begins now. */
  public static final FittingRules CURRENT = FORMAT_2;

  /** {@code tasks} are by label, for those whose task is not inferred. */
  public abstract Profile apply(Profile profile, Map<String, Task> tasks);

  /** Whether {@code model.init} brings its encoders, and not just its weights. */
  public boolean keepsInitialEncoders() {
    return this != FORMAT_1;
  }

  /** Whether a DataFrame's own word counts: its session's time zone, and its label's classes. */
  public boolean heedsSparkMetadata() {
    return this != FORMAT_1;
  }

  /**
   * Whether a table is just its first file's columns and all its files' rows: with no partition
   * columns, log of live files or fields of structs, and with a repeated header as a row.
   */
  public boolean readsFilesPlainly() {
    return this == FORMAT_1;
  }

  /**
   * Whether columns see just the training rows, one by one, and one with too many values to count
   * is all unique if none had come twice by then.
   */
  boolean surveysInOrder() {
    return this == FORMAT_1;
  }

  Moments newMoments() {
    return this == FORMAT_1 ? new RunningMoments() : new ExactMoments();
  }

  /** Whether times of day, and kinds that a column's name states, are inferred. */
  boolean infersNewerKinds() {
    return this != FORMAT_1;
  }

  /** Whether a column inferred from text such as {@code 5|7} counts a lone {@code 5} as a value. */
  boolean countsLoneNumbersInBags() {
    return this != FORMAT_1;
  }

  /** Whether {@code inf} is text like any other where a column's kind is inferred. */
  boolean takesInfinitiesForText() {
    return this == FORMAT_1;
  }

  /** Whether lists are held against the shape of the first one, and not of most. */
  boolean takesFirstShape() {
    return this == FORMAT_1;
  }

  /**
   * An inferred category is hashed if it starts with more than about so many distinct numbers, none
   * of which looks like an id.
   */
  int mostLeadingNumbers() {
    return this == FORMAT_1 ? 2000 : Integer.MAX_VALUE;
  }

  /** How values are read before training has settled anything. */
  public Notation notation() {
    return this == FORMAT_1 ? Notation.FORMAT_1 : Notation.UNSETTLED;
  }

  /** What text that is not UTF-8 is read as, where the job names no encoding. */
  Optional<Charset> otherEncoding() {
    return this == FORMAT_1 ? Optional.of(Charset.forName("windows-1252")) : Optional.empty();
  }

  /** Leaves out the columns that give a class away, unless there is no other. */
  private static Profile withoutLeaks(Profile profile, Map<String, Task> tasks) {
    List<String> classes =
        profile.labels().stream()
            .filter(
                label ->
                    tasks.getOrDefault(label.name(), label.infer(OptionalInt.empty()))
                        != Task.REGRESSION)
            .map(LabelProfile::name)
            .toList();
    Map<String, String> leaks = new LinkedHashMap<>();
    for (Profile.Copy copy : profile.copies()) {
      if (classes.contains(copy.label())) {
        leaks.put(
            copy.column(),
            "is one-to-one with the classes of "
                + Spelling.quote(copy.label())
                + ", and is left out. If it is known before the label is, give it a type under data.columns.");
      }
    }
    List<Column> rest =
        profile.features().columns().stream()
            .filter(column -> !leaks.containsKey(column.name()))
            .toList();
    return rest.isEmpty() ? profile : profile.with(rest, leaks);
  }
}
