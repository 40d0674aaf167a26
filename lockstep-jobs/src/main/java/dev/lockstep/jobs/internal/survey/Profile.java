package dev.lockstep.jobs.internal.survey;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.SplitSection;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.Task;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one pass over the training rows found.
 *
 * @param rows how many there are to train on; with folds, those of all folds
 * @param classParts by label, where the split could keep a class from one side
 * @param names all the columns that were looked at, also those left out of the features
 * @param warnings by column
 * @param lackingRareValues categories whose id for rare values no row would train
 * @param copies of the columns whose kind was inferred, those that are one-to-one with a label
 * @param statistics by numeric column
 * @param decimals the marks that the files were read with, as in {@link Notation}
 * @param sentences the columns that were inferred to be text, if the table has more to learn from
 */
public record Profile(
    long rows,
    Features features,
    List<LabelProfile> labels,
    List<ClassParts> classParts,
    List<String> names,
    Map<String, String> warnings,
    List<String> lackingRareValues,
    List<Copy> copies,
    Map<String, NumberStatistics> statistics,
    Map<String, String> decimals,
    List<Sentences> sentences) {
  /** A column that may be a label under another name. */
  public record Copy(String column, String label) {}

  /** {@code category} is that column alone, or null if its values are all different. */
  public record Sentences(String column, @Nullable Features category, boolean lacksRareValues) {}

  /** The same rows, with other fitted columns and further warnings. */
  public Profile with(List<Column> columns, Map<String, String> more) {
    Features other = new Features(columns);
    Map<String, String> all = new LinkedHashMap<>(warnings);
    all.putAll(more);
    List<String> lacking = lackingRareValues.stream().filter(other.names()::contains).toList();
    return new Profile(
        rows,
        other,
        labels,
        classParts,
        names,
        all,
        lacking,
        copies,
        statistics,
        decimals,
        sentences);
  }

  public Profile withLabels(List<LabelProfile> others) {
    return new Profile(
        rows,
        features,
        others,
        classParts,
        names,
        warnings,
        lackingRareValues,
        copies,
        statistics,
        decimals,
        sentences);
  }

  /** With those of these marks that are of numbers; to a category, they are only text. */
  Profile withDecimals(Map<String, String> marks, Optional<String> weight) {
    Set<String> numbers = new HashSet<>(statistics.keySet());
    labels.stream().filter(LabelProfile::numeric).forEach(label -> numbers.add(label.name()));
    weight.ifPresent(numbers::add);
    Map<String, String> kept = new TreeMap<>(marks);
    kept.keySet().retainAll(numbers);
    return new Profile(
        rows,
        features,
        labels,
        classParts,
        names,
        warnings,
        lackingRareValues,
        copies,
        statistics,
        kept,
        sentences);
  }

  /** The columns that a new model gets. {@code tasks} are by label, where they are not inferred. */
  public Profile under(FittingRules rules, Map<String, Task> tasks) {
    return rules.refinesColumns()
        ? withoutLeaks(tasks)
        : with(features.withTensors(tensor -> tensor.standardisedBy(null)).columns(), Map.of());
  }

  /** With each of the {@link #sentences} as a category, or left out. */
  public Profile withoutInferredTexts() {
    List<Column> columns = new ArrayList<>(features.columns());
    Map<String, String> unread = new LinkedHashMap<>();
    for (Sentences text : sentences) {
      Features category = text.category();
      columns =
          columns.stream()
              .flatMap(
                  column ->
                      !column.name().equals(text.column())
                          ? Stream.of(column)
                          : category == null ? Stream.empty() : category.columns().stream())
              .toList();
      unread.put(
          text.column(),
          "has sentences, whose words only the default model reads unasked. If they bear on the label, make it text under data.columns.");
    }
    List<String> lacking = new ArrayList<>(lackingRareValues);
    sentences.stream()
        .filter(Sentences::lacksRareValues)
        .forEach(text -> lacking.add(text.column()));
    return new Profile(
            rows,
            features,
            labels,
            classParts,
            names,
            warnings,
            lacking,
            copies,
            statistics,
            decimals,
            List.of())
        .with(columns, unread);
  }

  /** With each numeric column's bins. */
  public Profile binned() {
    UnaryOperator<Column> bin =
        column ->
            column instanceof NumericColumn numeric
                ? numeric.with(requireNonNull(statistics.get(column.name())).bins())
                : column;
    return with(features.columns().stream().map(bin).toList(), Map.of());
  }

  /** Leaves out the columns that give a class away, unless there is no other. */
  private Profile withoutLeaks(Map<String, Task> tasks) {
    Set<String> classes = new HashSet<>();
    for (LabelProfile label : labels) {
      if (tasks.getOrDefault(label.name(), label.infer(OptionalInt.empty())).hasClasses()) {
        classes.add(label.name());
      }
    }
    Map<String, String> leaks = new LinkedHashMap<>();
    for (Copy copy : copies) {
      if (classes.contains(copy.label())) {
        leaks.put(
            copy.column(),
            "is one-to-one with the classes of "
                + Spelling.quote(copy.label())
                + ", and is left out. If it is known before the label is, give it a type under data.columns.");
      }
    }
    List<Column> rest =
        features.columns().stream().filter(column -> !leaks.containsKey(column.name())).toList();
    return rest.isEmpty() ? this : with(rest, leaks);
  }

  /** Warns of validation rows that are all of one class, and throws if the training rows are. */
  public List<Notice> checkClasses(SplitSection split, List<Label> fitted) {
    return IntStream.range(0, classParts.size())
        .filter(i -> fitted.get(i).task().hasClasses())
        .mapToObj(i -> classParts.get(i).check(split))
        .flatMap(List::stream)
        .toList();
  }

  /** A table of the columns for the user to check, and then the warnings. */
  public List<Notice> describe(List<Label> fitted) {
    Map<String, String> summaries = new LinkedHashMap<>();
    features.columns().forEach(column -> summaries.put(column.name(), column.summary()));
    statistics.forEach(
        (name, numbers) -> summaries.computeIfPresent(name, (key, own) -> own + numbers.summary()));
    fitted.forEach(label -> summaries.put(label.name(), label.summary()));
    int width = Math.min(32, summaries.keySet().stream().mapToInt(String::length).max().orElse(0));
    List<Notice> lines = new ArrayList<>();
    for (String name : summaries.keySet()) {
      String padding = " ".repeat(Math.max(0, width - name.length()));
      lines.add(
          Notice.info("  " + Spelling.printable(name) + padding + "  " + summaries.get(name)));
    }
    Map<String, String> all = new LinkedHashMap<>(warnings);
    for (int i = 0; i < fitted.size(); i++) {
      Label label = fitted.get(i);
      labels.get(i).doubt(label).ifPresent(doubt -> all.put(label.name(), doubt));
    }
    all.forEach(
        (name, warning) ->
            lines.add(Notice.warning("column " + Spelling.quote(name) + " " + warning)));
    return lines;
  }
}
