package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NumericColumn;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a table's rows say about its columns. Any number of threads may add chunks, in any order,
 * and surveys of parts of a table can be merged: the result is the same.
 */
public final class Survey implements Serializable {
  private static final long serialVersionUID = 1;

  /** About 300 MB of counts for all columns together. */
  private static final int VALUES_TALLIED = 3_000_000;

  private static final int ROWS_SAMPLED = 1 << 14;

  private final FittingRules rules;
  private final List<String> labelNames;
  private final List<ColumnSurvey> all = new ArrayList<>();
  private final List<LabelSurvey> labels;
  private final @Nullable WeightSurvey weights;
  private final boolean folded;

  /** By label; none unless the split could keep a class from one side. */
  private final List<PartSurvey> spread;

  /** The surveys that the present pass feeds, in the order of a chunk's columns. */
  private final List<ColumnSurvey> reading = new ArrayList<>();

  /** Of each column whose kind the job leaves open with each label, by their places. */
  private record Pairing(String name, int column, int label, Correspondence values)
      implements Serializable {}

  private final List<Pairing> pairings = new ArrayList<>();
  private final AtomicLong rows = new AtomicLong();
  private final AtomicLong trainingRows = new AtomicLong();
  private boolean recounting;

  /**
   * A survey of these features, and of the job's labels.
   *
   * @param declared the kind that a column's type implies, where the job gives none
   * @param skipsTensors whether to leave out of {@link #columns} the tensors that the job fully
   *     describes
   */
  public Survey(
      DataSection data,
      List<String> features,
      Function<String, ColumnType> declared,
      boolean skipsTensors,
      FittingRules rules) {
    this.rules = rules;
    labelNames = data.labels();
    labels = labelNames.stream().map(name -> new LabelSurvey(name, rules)).toList();
    folded = data.split().folds() > 0;
    spread =
        folded || data.split().column().isPresent()
            ? labelNames.stream().map(name -> new PartSurvey()).toList()
            : List.of();
    weights = data.weight().map(WeightSurvey::new).orElse(null);
    long read = features.stream().filter(name -> data.spec(name).needsValues()).count();
    int share = (int) (VALUES_TALLIED / Math.max(2, read));
    ColumnSurvey.Budget budget = new ColumnSurvey.Budget(share, Math.min(ROWS_SAMPLED, 4 * share));
    for (String name : features) {
      ColumnSpec given = data.spec(name);
      boolean unasked = given.kind() == ColumnType.AUTO;
      ColumnSpec spec = unasked ? given.as(declared.apply(name)) : given;
      boolean named = spec.kind() == ColumnType.AUTO && rules.infersNewerKinds();
      ColumnSurvey column =
          new ColumnSurvey(name, named ? spec.asNamed(name) : spec, unasked, budget, rules);
      for (int label = 0; unasked && label < labels.size(); label++) {
        int pairs = Math.min(LabelProfile.MAX_CLASSES, share / labels.size());
        pairings.add(new Pairing(name, reading.size(), label, new Correspondence(pairs)));
      }
      all.add(column);
      if (given.needsValues() || given.kind() != ColumnType.TENSOR || !skipsTensors) {
        reading.add(column);
      }
    }
  }

  /**
   * The columns that the chunks of the present pass must start with: features, the labels, and any
   * weight.
   */
  public List<String> columns() {
    return Stream.of(
            reading.stream().map(column -> column.name),
            labelNames.stream(),
            Stream.ofNullable(weights).map(column -> column.name))
        .flatMap(names -> names)
        .toList();
  }

  /**
   * Takes cleaned rows that have a label. Under rules that {@linkplain FittingRules#surveysInOrder
   * ask for it}, chunks must come in order.
   *
   * @param firstRow the number of the chunk's first row, which no other row of the table has
   * @param parts each row's, as a {@link Split} gives them
   */
  public void add(Chunk chunk, long firstRow, int[] parts) {
    // The folds of a cross-validation share their columns, which are fitted on all rows.
    boolean[] heldOut = new boolean[parts.length];
    for (int row = 0; !folded && row < parts.length; row++) {
      heldOut[row] = parts[row] == Split.HELD_OUT;
    }
    SurveyedRows marks =
        new SurveyedRows(chunk.places(), firstRow, heldOut, rules.surveysInOrder());
    if (!recounting) {
      rows.addAndGet(chunk.rows());
      trainingRows.addAndGet(IntStream.range(0, chunk.rows()).filter(marks::trains).count());
      chunk.forEachColumn(
          labels.size(), 0, label -> labels.get(label).add(labelsIn(chunk, label), marks));
      weigh(chunk, marks);
      IntStream.range(0, spread.size()).forEach(i -> spread.get(i).add(labelsIn(chunk, i), parts));
      for (Pairing pairing : pairings) {
        pairing.values().add(chunk.column(pairing.column()), labelsIn(chunk, pairing.label()));
      }
    }
    if (rules.surveysInOrder()) {
      Chunk training = chunk.filter(row -> !heldOut[row]);
      boolean[] none = new boolean[training.rows()];
      addFeatures(training, new SurveyedRows(training.places(), firstRow, none, true), 0);
    } else {
      // Threads start at different columns, so that they seldom wait for each other.
      addFeatures(chunk, marks, Math.floorMod(Seeds.mix(firstRow), Math.max(1, reading.size())));
    }
  }

  private void weigh(Chunk chunk, SurveyedRows marks) {
    if (weights != null) {
      double[] ofRows = weights.add(chunk, reading.size() + labels.size(), marks);
      IntStream.range(0, labels.size())
          .forEach(label -> labels.get(label).weigh(labelsIn(chunk, label), ofRows, marks));
    }
  }

  private void addFeatures(Chunk chunk, SurveyedRows marks, int startAt) {
    chunk.forEachColumn(
        reading.size(), startAt, column -> reading.get(column).add(chunk.column(column), marks));
  }

  private Values labelsIn(Chunk chunk, int label) {
    return chunk.column(reading.size() + label);
  }

  /** Adds the rows that a survey of the same columns has seen. */
  public void merge(Survey other) {
    IntStream.range(0, all.size()).forEach(i -> all.get(i).merge(other.all.get(i)));
    IntStream.range(0, labels.size()).forEach(i -> labels.get(i).merge(other.labels.get(i)));
    IntStream.range(0, spread.size()).forEach(i -> spread.get(i).merge(other.spread.get(i)));
    IntStream.range(0, pairings.size())
        .forEach(i -> pairings.get(i).values().merge(other.pairings.get(i).values()));
    if (weights != null && other.weights != null) {
      weights.merge(other.weights);
    }
    rows.addAndGet(other.rows.get());
    trainingRows.addAndGet(other.trainingRows.get());
  }

  /**
   * After all rows: whether some {@link #columns} need them once more. Only a column whose kind is
   * inferred from its values can.
   */
  boolean startsRecount() {
    recounting = true;
    reading.clear();
    for (int i = 0; i < all.size(); i++) {
      Optional<ColumnSurvey> again = all.get(i).recount();
      if (again.isPresent()) {
        all.set(i, again.get());
        reading.add(again.get());
      }
    }
    return !reading.isEmpty();
  }

  /** Whether files beside the table have had a say in the {@link #profile}. */
  boolean looksAtFiles() {
    return all.stream().anyMatch(ColumnSurvey::looksAtFiles);
  }

  /** {@code table} is what errors call the rows. */
  public Profile profile(String table) {
    Require.that(rows.get() > 0, table + " has no rows with a label to train on");
    if (weights != null) {
      weights.requireWeight(table);
    }
    if (trainingRows.get() > 0) {
      labels.forEach(label -> label.requireTrained(table));
    }
    List<LabelProfile> found = labels.stream().map(LabelSurvey::profile).toList();
    List<Column> fitted = new ArrayList<>();
    Map<String, String> warnings = new LinkedHashMap<>();
    Map<String, NumberStatistics> statistics = new LinkedHashMap<>();
    List<String> lacking = new ArrayList<>();
    for (ColumnSurvey survey : all) {
      ColumnSurvey.Finding finding = survey.fit(all);
      Optional.ofNullable(finding.column()).ifPresent(fitted::add);
      if (!finding.warning().isEmpty()) {
        warnings.put(survey.name, finding.warning());
      }
      if (finding.lacksRareValues()) {
        lacking.add(survey.name);
      }
      if (finding.column() instanceof NumericColumn numeric) {
        statistics.put(survey.name, survey.statistics(numeric));
      }
    }
    Require.that(
        !fitted.isEmpty(),
        table + " has no column to learn from" + (warnings.isEmpty() ? "" : ": " + warnings));
    List<String> names = all.stream().map(survey -> survey.name).toList();
    return new Profile(
        trainingRows.get(),
        new Features(fitted),
        found,
        IntStream.range(0, spread.size()).mapToObj(i -> spread.get(i).of(found.get(i))).toList(),
        names,
        warnings,
        lacking,
        copies(found),
        statistics,
        Map.of(),
        sentences());
  }

  private List<Profile.Sentences> sentences() {
    List<Profile.Sentences> inferred =
        all.stream().flatMap(column -> column.sentences().stream()).toList();
    return inferred.isEmpty() || all.stream().anyMatch(ColumnSurvey::isInformative)
        ? inferred
        : List.of();
  }

  private List<Profile.Copy> copies(List<LabelProfile> found) {
    return pairings.stream()
        // Where no class has a second row, any column of distinct values would pass.
        .filter(
            pairing ->
                pairing.values().holds()
                    && labels.get(pairing.label()).present()
                        > found.get(pairing.label()).values().size())
        .map(pairing -> new Profile.Copy(pairing.name(), labelNames.get(pairing.label())))
        .toList();
  }
}
