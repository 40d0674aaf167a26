package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.Features;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One pass over training rows. Surveys of parts of a table can be merged. */
public final class Survey implements Serializable {
  private static final long serialVersionUID = 1;

  /** About 300 MB of counts for all columns together. */
  private static final int VALUES_TALLIED = 3_000_000;

  private final List<ColumnSurvey> all = new ArrayList<>();
  private final List<ColumnSurvey> reading = new ArrayList<>();
  private final List<String> columns = new ArrayList<>();
  private final List<LabelSurvey> labels;

  /**
   * Of each column whose kind the job leaves open with each label; the first two are places in a
   * row.
   */
  private record Pairing(int column, int label, Correspondence values) implements Serializable {}

  private final List<Pairing> pairings = new ArrayList<>();
  private long rows;

  /**
   * A survey of these features, and of the job's labels.
   *
   * @param declared the kind that a column's type implies, where the job gives none
   * @param frugal whether to leave out of {@link #columns} those that the job fully describes
   */
  public Survey(
      DataSection data,
      List<String> features,
      Function<String, ColumnSpec.Kind> declared,
      boolean frugal) {
    long read = features.stream().filter(name -> data.spec(name).needsValues()).count();
    for (String name : features) {
      ColumnSurvey column =
          new ColumnSurvey(
              name, data.spec(name), declared, (int) (VALUES_TALLIED / Math.max(2, read)));
      all.add(column);
      if (data.spec(name).needsValues() || !frugal) {
        reading.add(column);
        columns.add(name);
      }
    }
    int pairs =
        (int)
            Math.min(
                LabelProfile.MAX_CLASSES,
                VALUES_TALLIED / Math.max(2, read) / data.labels().size());
    for (int column = 0; column < reading.size(); column++) {
      for (int label = 0;
          label < data.labels().size()
              && data.spec(columns.get(column)).kind() == ColumnSpec.Kind.AUTO;
          label++) {
        pairings.add(new Pairing(column, reading.size() + label, new Correspondence(pairs)));
      }
    }
    columns.addAll(data.labels());
    labels = data.labels().stream().map(LabelSurvey::new).toList();
  }

  /** The columns whose cells {@link #add} takes. */
  public List<String> columns() {
    return List.copyOf(columns);
  }

  /** Takes a cleaned row that has its labels. */
  public void add(@Nullable Object[] cells, boolean heldOut, Supplier<String> where) {
    for (int i = 0; i < labels.size(); i++) {
      Object label = requireNonNull(cells[reading.size() + i]);
      if (heldOut) {
        labels.get(i).addHeldOut(label);
      } else {
        labels.get(i).add(label, where);
      }
    }
    for (int i = 0; !heldOut && i < reading.size(); i++) {
      reading.get(i).add(cells[i], where);
    }
    rows++;
    for (Pairing pairing : pairings) {
      pairing.values().add(cells[pairing.column()], requireNonNull(cells[pairing.label()]));
    }
  }

  /** Adds the rows that a survey of the same columns has seen, as if they came after these. */
  public void merge(Survey later) {
    IntStream.range(0, all.size()).forEach(i -> all.get(i).merge(later.all.get(i)));
    IntStream.range(0, labels.size()).forEach(i -> labels.get(i).merge(later.labels.get(i)));
    IntStream.range(0, pairings.size())
        .forEach(i -> pairings.get(i).values().merge(later.pairings.get(i).values()));
    rows += later.rows;
  }

  /** {@code table} is what errors call the rows. */
  public Profile profile(String table) {
    List<LabelProfile> found = labels.stream().map(LabelSurvey::profile).toList();
    Require.that(!found.get(0).values().isEmpty(), table + " has no rows with a label to train on");
    List<Column> fitted = new ArrayList<>();
    Map<String, String> warnings = new LinkedHashMap<>();
    List<String> lacking = new ArrayList<>();
    for (ColumnSurvey survey : all) {
      ColumnSurvey.Finding finding = survey.fit();
      Optional.ofNullable(finding.column()).ifPresent(fitted::add);
      if (!finding.warning().isEmpty()) {
        warnings.put(survey.name, finding.warning());
      }
      if (finding.lacksRareValues()) {
        lacking.add(survey.name);
      }
    }
    Require.that(
        !fitted.isEmpty(),
        table + " has no column to learn from" + (warnings.isEmpty() ? "" : ": " + warnings));
    return new Profile(
        new Features(fitted),
        found,
        all.stream().map(survey -> survey.name).toList(),
        warnings,
        lacking,
        pairings.stream()
            // Where no class has a second row, any column of distinct values would pass.
            .filter(
                pairing ->
                    pairing.values().holds()
                        && rows > found.get(pairing.label() - reading.size()).values().size())
            .map(
                pairing ->
                    new Profile.Copy(columns.get(pairing.column()), columns.get(pairing.label())))
            .toList());
  }
}
