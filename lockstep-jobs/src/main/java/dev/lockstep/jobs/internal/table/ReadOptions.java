package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.Notation;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How files are read. What is null or empty is worked out from each file.
 *
 * @param names the columns of a file with no header
 * @param partialLabels whether a row that has only some of the labels is kept
 * @param skip lines to pass over before anything else
 * @param notation what training has settled
 * @param rules those of the run, which for an older checkpoint reads its rows as it first did
 */
public record ReadOptions(
    List<String> names,
    List<String> labels,
    boolean partialLabels,
    @Nullable String weight,
    @Nullable String separator,
    @Nullable Character decimal,
    @Nullable Charset encoding,
    int skip,
    Notation notation,
    FittingRules rules) {
  public static ReadOptions read(Setting data) {
    Setting names = data.get("names");
    List<String> given = names.list().stream().map(each -> Cells.strip(each.text())).toList();
    if (Set.copyOf(given).size() < given.size()) {
      throw names.error("has a name twice");
    }
    Setting decimal = data.get("decimal");
    return new ReadOptions(
        given,
        Cleaning.labels(data),
        false,
        data.get("weight").isPresent() ? data.get("weight").text() : null,
        separator(data.get("separator")),
        decimal.isPresent() ? decimal.choice(List.of(".", ",")).charAt(0) : null,
        encoding(data.get("encoding")),
        data.get("skip").count(0, 0),
        Notation.UNSETTLED,
        FittingRules.CURRENT);
  }

  /**
   * The columns of a file with no header and so many fields. It may lack the labels, the weight or
   * both, unless they are {@code wanted}.
   */
  public List<String> namesOf(int width, Collection<String> wanted, Path file) {
    List<String> weights = Stream.ofNullable(weight).toList();
    List<List<String>> fitting =
        Stream.of(labels, weights, Stream.concat(labels.stream(), weights.stream()).toList())
            .filter(absent -> Collections.disjoint(wanted, absent))
            .map(absent -> names.stream().filter(name -> !absent.contains(name)).toList())
            .filter(rest -> rest.size() == width)
            .toList();
    Require.that(
        fitting.stream().map(rest -> wanted.stream().map(rest::indexOf).toList()).distinct().count()
            <= 1,
        file
            + " has a field fewer than data.names, which may be the label or the weight. List its columns with --set data.names=[...].");
    return fitting.isEmpty() ? names : fitting.get(0);
  }

  /** For a folder of pictures, whose paths are to be this column. */
  public ReadOptions naming(String pictures) {
    return new ReadOptions(
        List.of(pictures),
        labels,
        partialLabels,
        weight,
        separator,
        decimal,
        encoding,
        skip,
        notation,
        rules);
  }

  public ReadOptions withPartialLabels(boolean kept) {
    return new ReadOptions(
        names, labels, kept, weight, separator, decimal, encoding, skip, notation, rules);
  }

  /** Whether these columns are enough for a row to be trained on. */
  boolean hasLabelsAmong(Collection<String> columns) {
    return partialLabels ? !Collections.disjoint(columns, labels) : columns.containsAll(labels);
  }

  ReadOptions with(Charset other) {
    return new ReadOptions(
        names, labels, partialLabels, weight, separator, decimal, other, skip, notation, rules);
  }

  /** For text that has a header, and shares only its way of writing values with the job's files. */
  public ReadOptions forOtherText(Charset own) {
    return new ReadOptions(
        List.of(), labels, partialLabels, weight, null, decimal, own, 0, notation, rules);
  }

  public ReadOptions with(Notation settled, FittingRules other) {
    return new ReadOptions(
        names, labels, partialLabels, weight, separator, decimal, encoding, skip, settled, other);
  }

  private static @Nullable String separator(Setting setting) {
    if (!setting.isPresent()) {
      return null;
    }
    String text =
        Map.of("tab", "\t", "\\t", "\t", "space", " ").getOrDefault(setting.text(), setting.text());
    if (!text.matches("[^\"\r\n]+")) {
      throw setting.error("must be tab, space, or characters other than quotes and line breaks");
    }
    return text;
  }

  private static @Nullable Charset encoding(Setting setting) {
    try {
      return setting.isPresent() ? Charset.forName(setting.text()) : null;
    } catch (IllegalArgumentException e) {
      throw setting.error("is not an encoding that Java knows, such as utf-8, cp1252 or shift_jis");
    }
  }
}
