package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NumberLabel;
import dev.lockstep.model.internal.columns.Scale;
import dev.lockstep.model.internal.columns.Task;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the training labels look like.
 *
 * @param values the distinct ones in order; none if there are {@code tooMany} to be classes
 * @param shares each value's part of the weight; none if the rows have no weights
 * @param scale by weight, if they have
 */
public record LabelProfile(
    String name,
    List<String> values,
    List<Long> counts,
    List<Double> shares,
    boolean tooMany,
    boolean numeric,
    boolean whole,
    Scale scale) {
  static final int MAX_CLASSES = 100_000;
  private static final String MERGING = "; data.label_map merges classes";

  /**
   * Decides what is predicted, and how labels are encoded.
   *
   * @param asked the job's task, or null to infer one
   * @param outputs how many the model has, if its own settings say
   */
  Label fit(@Nullable Task asked, OptionalInt outputs, @Nullable String positive) {
    Task task = asked != null ? asked : positive != null ? Task.BINARY : infer(outputs);
    Require.that(
        positive == null || task == Task.BINARY, "only a binary task has a positive class");
    if (task == Task.REGRESSION) {
      return new NumberLabel(name, scale);
    }
    requireClasses(0);
    List<String> classes = new ArrayList<>(values);
    // With a model of fixed width, whole numbers are class numbers, and the encoder checks their
    // range.
    if (whole
        && outputs.isPresent()
        && (task == Task.MULTICLASS ? outputs.getAsInt() > 1 : values.size() != 2)) {
      classes = new ArrayList<>(ClassLabel.numbered(task == Task.BINARY ? 2 : outputs.getAsInt()));
    }
    if (positive != null) {
      int index = classes.stream().map(Cells::key).toList().indexOf(Cells.key(positive));
      Require.that(
          index >= 0,
          Spelling.quote(positive)
              + " is not among the labels. "
              + Spelling.hint(positive, classes));
      classes.add(classes.remove(index));
    }
    return withClasses(task, classes);
  }

  /**
   * For a source that says the labels are classes, numbered from 0. There are at least {@code
   * count}, whether or not each has a row.
   */
  public LabelProfile asClasses(int count) {
    requireClasses(count);
    List<String> all =
        Stream.concat(ClassLabel.numbered(count).stream(), values.stream().map(Cells::key))
            .distinct()
            .toList();
    return new LabelProfile(
        name, all, ofEach(all, counts, 0L), sharesOf(all), false, false, whole, scale);
  }

  /** For the names of folders, which are classes even where they are numbers. */
  LabelProfile asNames() {
    return new LabelProfile(name, values, counts, shares, tooMany, false, whole, scale);
  }

  /** A warning about classes that look like slips, if there are any. */
  Optional<String> doubt(Label label) {
    if (!label.task().hasClasses()) {
      return Optional.empty();
    }
    Set<String> spellings = new HashSet<>();
    List<String> lone = new ArrayList<>();
    for (int i = 0; i < values.size(); i++) {
      if (!spellings.add(values.get(i).toLowerCase(Locale.ROOT).replaceFirst("\\.$", ""))) {
        return Optional.of("has classes that differ only in spelling" + MERGING);
      } else if (counts.get(i) == 1) {
        lone.add(values.get(i));
      }
    }
    return lone.isEmpty()
        ? Optional.empty()
        : Optional.of("has classes of one row in training (" + Spelling.list(lone) + ")" + MERGING);
  }

  Task infer(OptionalInt outputs) {
    if (outputs.orElse(0) > 2) {
      return Task.MULTICLASS;
    } else if (outputs.orElse(0) == 2 || (values.size() <= 2 && !tooMany)) {
      return Task.BINARY;
    }
    boolean many = tooMany || values.size() > AtypicalCells.FEW_VALUES;
    return numeric && (outputs.isPresent() || !whole || many) ? Task.REGRESSION : Task.MULTICLASS;
  }

  /** Throws if the labels, or so many declared classes, are too many to be classes. */
  public void requireClasses(int declared) {
    Require.that(
        !tooMany && declared <= MAX_CLASSES,
        "there are over " + MAX_CLASSES + " classes, which is the limit");
  }

  /** A label of these classes, with the rows and the weight that each has here. */
  public ClassLabel withClasses(Task task, List<String> classes) {
    return new ClassLabel(name, task, classes, ofEach(classes, counts, 0L), sharesOf(classes));
  }

  private List<Double> sharesOf(List<String> classes) {
    return shares.isEmpty() ? shares : ofEach(classes, shares, 0.0);
  }

  private <T> List<T> ofEach(List<String> classes, List<T> ofValues, T none) {
    Map<String, T> byKey = new HashMap<>();
    IntStream.range(0, values.size())
        .forEach(i -> byKey.put(Cells.key(values.get(i)), ofValues.get(i)));
    return classes.stream().map(each -> byKey.getOrDefault(Cells.key(each), none)).toList();
  }
}
