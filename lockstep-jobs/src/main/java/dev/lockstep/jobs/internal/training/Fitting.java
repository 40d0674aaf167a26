package dev.lockstep.jobs.internal.training;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.InitialModel;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.split.SplitSection;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.survey.LabelProfile;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.DateColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.columns.Vocabulary;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.nn.LoadReport;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Makes a run's encoders from a survey of its rows, and from the model that it goes on from. */
public record Fitting(Job job, FittingRules rules) {
  /** What to survey the rows for. */
  public DataSection columns() {
    return keptFeatures().map(job.data()::keeping).orElse(job.data());
  }

  /** What is settled before any row is read. */
  Notation notation() {
    return earlier().map(InitialModel::notation).orElse(rules.notation());
  }

  /** Surveys the {@link #columns} of the job's files. */
  Profile survey(Staging staging, Consumer<Notice> notes) {
    return staging.profile(columns(), notation(), rules, notes);
  }

  /** Those of the model that the run goes on from, if it takes them over. */
  public Optional<Features> keptFeatures() {
    return earlier().map(InitialModel::features);
  }

  /**
   * The columns as the model is to have them. {@code surveyed} is the profile of the {@link
   * #columns}.
   */
  Profile profile(Profile surveyed, Consumer<Notice> notes) {
    return earlier()
        .map(model -> grown(model.features(), surveyed, notes))
        .orElseGet(() -> anew(surveyed));
  }

  private Profile anew(Profile surveyed) {
    Profile read =
        job.architecture().resistsUnrelatedText() ? surveyed : surveyed.withoutInferredTexts();
    List<Column> columns =
        read.features().columns().stream()
            .map(column -> job.pretrained().read(column.name()).orElse(column))
            .toList();
    Profile kept = read.with(columns, Map.of()).under(rules, job.tasks());
    return job.architecture().binsNumbers() ? kept.binned() : kept;
  }

  /** Of a {@link #profile}. */
  List<Label> labels(Profile profile, Consumer<Notice> notes) {
    return earlier().isPresent() ? keptLabels(profile, notes) : fresh(profile);
  }

  /** {@code surveyed} is the profile of the {@link #columns}. */
  public Encoders encoders(Profile surveyed, Consumer<Notice> notes) {
    List<Notice> remarks = new ArrayList<>();
    Profile profile = profile(surveyed, remarks::add);
    job.pretrained().requireFit(profile.features(), job.architecture());
    List<Label> labels = labels(profile, remarks::add);
    profile.describe(labels).forEach(notes);
    remarks.forEach(notes);
    SplitSection split = job.data().split();
    profile.checkClasses(split, labels).forEach(notes);
    split.adviceOn(profile.features()).ifPresent(notes);
    InitialModel init = job.init();
    if (init != null
        && !init.hasEncoders()
        && profile.features().columns().stream().anyMatch(Fitting::isListed)) {
      notes.accept(
          Notice.warning(
              init.weights()
                  + " has no "
                  + ModelFiles.DESCRIPTION
                  + " of a job beside it, so its tables' rows go to this table's categories in sorted order. If a job trained it, name its run folder instead."));
    }
    Notation notation = notation().settling(profile.decimals());
    // A model that is taken over whole has trained its ids for unseen values already.
    boolean whole = earlier().filter(model -> !model.mayDiffer()).isPresent();
    List<String> hidden = whole ? List.of() : profile.lackingRareValues();
    Job sized =
        rules.sizesDefaults()
            ? job.with(
                job.defaultsFor(split.rowsOfOneFit(profile.rows()), profile.features(), labels))
            : job;
    Encoders encoders =
        new Encoders(profile.features(), labels, hidden, notation, rules, sized.settledDefaults());
    // Under older rules this is a resumed run, which has no use for first weights.
    if (init != null && rules.keepsInitialEncoders()) {
      LoadReport report = FirstWeights.report(FittedJob.of(job, encoders));
      if (init.mayDiffer()) {
        notes.accept(Notice.info("model.init: " + report));
      }
    }
    return encoders;
  }

  /**
   * A checkpoint's, with the defaults that resuming has added, for the tasks that do not see it.
   */
  public Encoders resumed(Encoders saved) {
    return saved.with(job.with(saved.defaults()).settledDefaults());
  }

  private Optional<InitialModel> earlier() {
    return Optional.ofNullable(job.init())
        .filter(model -> model.hasEncoders() && rules.keepsInitialEncoders());
  }

  private List<Label> fresh(Profile profile) {
    return job.data()
        .target(profile, job.tasks(), job.architecture().outputs(profile.features()))
        .labels();
  }

  private static boolean isListed(Column column) {
    return column instanceof Categorical category && !category.vocabulary().isHashed();
  }

  /** The earlier columns, whose vocabularies gain the values that are frequent now. */
  private Profile grown(Features earlier, Profile surveyed, Consumer<Notice> notes) {
    String kept = earlier().orElseThrow().mayDiffer() ? "encoders" : "weights and the encoders";
    String count = Spelling.count(earlier.columns().size(), "column");
    notes.accept(Notice.info("model.init: kept the " + kept + " of " + count));
    List<Column> columns = new ArrayList<>();
    Map<String, String> warnings = new LinkedHashMap<>();
    for (Column column : earlier.columns()) {
      Column now = surveyed.features().columns().get(columns.size());
      // Dates such as 2030-01-31 have settled no order of day and month.
      if (column instanceof DateColumn date && date.order() == Dates.Order.UNKNOWN) {
        columns.add(date.with(((DateColumn) now).order()).boundedLike(now));
      } else if (column instanceof NumericColumn number && !job.architecture().binsNumbers()) {
        // The earlier model may have been of a type that does.
        columns.add(number.with(null).boundedLike(now));
      } else {
        columns.add(column.boundedLike(now));
      }
      if (isListed(column)) {
        Vocabulary known = ((Categorical) column).vocabulary();
        Vocabulary found = ((Categorical) now).vocabulary();
        Vocabulary both = known.plus(found);
        String added = Spelling.count(both.size() - known.size(), "new value");
        if (found.isHashed()) {
          warnings.put(
              column.name(),
              "has too many values to count, so new ones share the row for unseen values");
        } else if (both.size() > known.size() && job.architecture().isUserCode()) {
          warnings.put(
              column.name(),
              "has " + added + ", read as unseen, since the model's own code sizes its tables");
        } else if (both.size() > known.size()) {
          columns.set(columns.size() - 1, ((Categorical) column).with(both));
          String name = Spelling.quote(column.name());
          String old = Spelling.count(known.size() - 1, "value");
          notes.accept(
              Notice.info("model.init: column " + name + " kept " + old + " and added " + added));
        }
      }
    }
    return surveyed.with(columns, warnings);
  }

  /** A label that the earlier model had keeps its classes or scale, and another is fitted anew. */
  private List<Label> keptLabels(Profile profile, Consumer<Notice> notes) {
    List<Label> earlier = earlier().orElseThrow().labels();
    List<String> names = earlier.stream().map(Label::name).toList();
    if (!names.equals(job.data().labels())) {
      if (!Collections.disjoint(names, job.data().labels())) {
        String reason =
            "data.label is %s, but the outputs of the model in model.init are for %s, in that order";
        refit(reason.formatted(job.data().labels(), names), "", notes);
      }
      return fresh(profile);
    }
    List<Label> labels = new ArrayList<>();
    for (int i = 0; i < earlier.size(); i++) {
      Optional<Label> kept = kept(earlier.get(i), profile.labels().get(i), notes);
      labels.add(kept.isPresent() ? kept.get() : fresh(profile).get(i));
    }
    return labels;
  }

  /** Empty if the label is to be fitted anew. */
  private Optional<Label> kept(Label earlier, LabelProfile found, Consumer<Notice> notes) {
    String name = Spelling.quote(earlier.name());
    String was = "the model in model.init has " + name + " as its " + earlier.summary();
    List<String> keys = earlier.classes().stream().map(Cells::key).toList();
    if (!isAsAsked(job, earlier)) {
      refit(was + ", and the job's task or data.positive says otherwise", "", notes);
      return Optional.empty();
    } else if (!earlier.task().hasClasses()) {
      return Optional.of(earlier);
    }
    found.requireClasses(0);
    Set<String> known = Set.copyOf(keys);
    for (String value : found.values()) {
      if (!known.contains(Cells.key(value))) {
        refit(
            was + ", and no output for the class " + Spelling.quote(value),
            " Map that with data.label_map, or train without model.init.",
            notes);
        return Optional.empty();
      }
    }
    return Optional.of(found.withClasses(earlier.task(), earlier.classes()));
  }

  /** Whether an earlier model's label has the task and the positive class that a job gives. */
  static boolean isAsAsked(Job job, Label earlier) {
    String positive = job.data().positive().map(Cells::key).orElse(null);
    return job.tasks().getOrDefault(earlier.name(), earlier.task()) == earlier.task()
        && (positive == null
            || (earlier.task() == Task.BINARY
                && Cells.key(earlier.classes().get(1)).equals(positive)));
  }

  /** Tells why a label is fitted anew, or throws unless the job allows for a different model. */
  private void refit(String reason, String advice, Consumer<Notice> notes) {
    Require.that(
        earlier().orElseThrow().mayDiffer(),
        reason + "." + advice + " To train a new last layer, set model.init.partial to true.");
    notes.accept(Notice.info("model.init: fitted the label anew, since " + reason));
  }
}
