package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.events.Histories;
import dev.lockstep.jobs.internal.events.RecommenderSizing;
import dev.lockstep.jobs.internal.report.Baseline;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.jobs.internal.settings.TrainingSections;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.recommend.NextItemNetwork;
import dev.lockstep.model.internal.recommend.RankMetric;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a job with {@code task: next_item} from its events to a saved recommender, as one of its
 * processes.
 */
public final class NextItemRun extends JobRun {
  private static final String NO_EVALUATOR =
      "task: next_item does not go with an evaluator or with --eval_method none: its trainers validate";

  /** The job with all its defaults, and its rows. */
  private record Staged(NextItemJob job, ObjectNode defaults, Histories histories)
      implements Recovery.Kept {
    RecommenderSpec spec() {
      return histories.spec.with(job.sizes());
    }

    @Override
    public void close() {
      histories.close();
    }
  }

  private final NextItemJob job;
  private final Tables tables;
  private final Object staging = new Object();
  private @Nullable Map<String, String> checksums;

  public NextItemRun(Request request, NextItemJob job, EvalMethod evaluation) {
    super(request, job.training());
    Require.that(evaluation == EvalMethod.ALL || evaluation == EvalMethod.MASTER, NO_EVALUATOR);
    this.job = job;
    tables = new Tables(job.data(), job.folder());
  }

  @Override
  public List<Path> files() {
    return Stream.concat(Stream.of(request.job()), tables.files().stream()).distinct().toList();
  }

  @Override
  protected CheckpointedJob describe(Path runFolder) {
    return new CheckpointedJob(job.resolved(), checksums(), Map.of(), null);
  }

  @Override
  TrainingSections sections() {
    return job.training();
  }

  @Override
  JsonNode resolved() {
    return job.resolved();
  }

  @Override
  public void requireEvaluable() {
    throw new BadInputException(NO_EVALUATOR);
  }

  @Override
  void evaluate(Roles roles, ChiefStatusFile.Reader chief, Consumer<Notice> notes) {
    requireEvaluable();
  }

  @Override
  public Path run(Group ranks, Display display, Listener... others) {
    ranks.agree(FlatSettings.ofRank(job.resolved()));
    return together(ranks, display::show, () -> train(ranks, display, others));
  }

  @Override
  public Optional<String> regroupsBy() {
    return Optional.of(FlatSettings.ofRank(job.resolved()).toString());
  }

  private Path train(Group ranks, Display display, Listener... others) {
    Recovery recovery = ranks.recovery();
    Supplier<String> own =
        () ->
            recovery
                .find(Staged.class)
                .map(kept -> kept.defaults().toString())
                .orElseGet(this::resumedDefaults);
    String begun = fromFirst(ranks, "the defaults", own);
    Staged staged =
        Preparation.inTurn(ranks, () -> watched(() -> stageOnce(recovery, begun, display)));
    Path folder = begin(ranks, display::show);
    trainAndSave(
        ranks,
        () -> fit(ranks, staged, folder, display, others),
        fit -> save(staged, fit, folder, display::show));
    return folder;
  }

  private Fit fit(Group ranks, Staged staged, Path folder, Display display, Listener... others) {
    CheckpointedJob saved =
        ranks.rank() == 0 ? describe(folder).withDefaults(staged.defaults()) : null;
    Trainer trainer =
        writing(trainer(staged), folder, saved, display, others).communicator(() -> ranks).build();
    Histories rows = staged.histories();
    return rows.validation == null
        ? trainer.fit(rows.train)
        : trainer.fit(rows.train, rows.validation);
  }

  /** A group that has failed leaves this work running, and the next one waits for its result. */
  private Staged stageOnce(Recovery recovery, String defaults, Display display) {
    synchronized (staging) {
      return recovery
          .find(Staged.class)
          .orElseGet(() -> recovery.keep(stage(defaults, display, display::show)));
    }
  }

  @Override
  void serve(Servers.Setup setup) {
    Servers.load().serve(setup, fitted -> job.training().optimizer(), null);
  }

  /** The same events give each process the same catalogue, and the chief gives the defaults. */
  @Override
  Servers.Assignment follow(String fitted, Consumer<Notice> notes) {
    Staged staged = watched(() -> stage(fitted, ReadingProgress.NONE, notes));
    return assignment(staged, trainer(staged).build());
  }

  @Override
  void lead(
      Function<Servers.Assignment, Fit> training,
      CompletableFuture<String> fitted,
      Display display,
      Listener... others) {
    Staged staged = stage(resumedDefaults(), display, display::show);
    try (Histories rows = staged.histories()) {
      // Workers of this host then find the rows in the cache.
      fitted.complete(staged.defaults().toString());
      runFolder().begin(display::show);
      Trainer trainer =
          writing(
                  trainer(staged),
                  folder(),
                  describe(folder()).withDefaults(staged.defaults()),
                  display,
                  others)
              .build();
      try (Fit fit = training.apply(assignment(staged, trainer))) {
        save(staged, fit, folder(), display::show);
      }
    }
  }

  private synchronized Map<String, String> checksums() {
    if (checksums == null) {
      checksums = new Staging(tables, job.training().seed(), ReadingProgress.NONE).checksums();
    }
    return checksums;
  }

  /** On rank 0: as JSON, those that the run began with. They are empty unless it resumes. */
  private String resumedDefaults() {
    Optional<CheckpointedJob> saved =
        request.out() != null && runFolder().resumes()
            ? CheckpointedJob.ofNewest(checkpointsOf(folder()))
            : Optional.empty();
    return saved.map(CheckpointedJob::defaults).orElseGet(Json::object).toString();
  }

  /** {@code settled} are the defaults as JSON, unless it is empty. */
  private Staged stage(String settled, ReadingProgress progress, Consumer<Notice> notes) {
    TableSource table = tables.training(progress);
    notes.accept(Notice.info("reading " + table.table()));
    Histories histories = new Histories(job, table, checksums().values().toString());
    histories.summary.remarks().forEach(notes);
    ObjectNode given = (ObjectNode) Json.parse(settled);
    ObjectNode defaults =
        given.isEmpty() ? new RecommenderSizing(job, histories).defaults() : given;
    NextItemJob sized = job.with(defaults);
    int negatives = sized.sizes().negatives();
    notes.accept(Notice.info(histories.sizes()));
    notes.accept(
        Notice.info(
            Setting.spell(sized.sizes().type())
                + ", with a softmax over "
                + (negatives == 0 ? "all items" : Spelling.count(negatives, "sampled item"))));
    return new Staged(sized, defaults, histories);
  }

  private static Trainer.Builder trainer(Staged staged) {
    RecommenderSpec spec = staged.spec();
    List<RankMetric> metrics = RankMetric.read(staged.job().metrics(), spec.catalogue().size());
    Trainer.Builder trainer =
        staged
            .job()
            .training()
            .trainer()
            .model(
                () ->
                    new NextItemNetwork(
                        spec, staged.histories().described, RankMetric.listed(metrics)));
    FlatSettings.ofCheckpoint(staged.job().resolved()).forEach(trainer::mustMatch);
    return staged.histories().validation == null
        ? trainer
        : trainer.metrics(metrics.toArray(Metric[]::new));
  }

  private static Servers.Assignment assignment(Staged staged, Trainer trainer) {
    return Servers.Assignment.of(
        trainer, staged.histories().train, staged.histories().validation, staged.job().resolved());
  }

  /** With the order of day and month that training found, which a later table may not show. */
  private static JsonNode savedJob(Staged staged) {
    JsonNode saved = staged.job().resolved().deepCopy();
    Dates.Order order = staged.histories().summary.dateOrder();
    if (order != Dates.Order.UNKNOWN) {
      saved.withObjectProperty("data").put("order", Setting.spell(order));
    }
    return saved;
  }

  private void save(Staged staged, Fit fit, Path folder, Consumer<Notice> notes) {
    RecommenderSpec spec = staged.spec();
    ObjectNode description =
        Json.object().set("architecture", staged.job().resolved().path("model"));
    description.put("seed", job.training().seed()).set("job", savedJob(staged));
    staged.histories().notation.addTo(description).setAll(spec.toJson());
    NextItemNetwork trained = (NextItemNetwork) fit.model().module();
    try (Module settled = spec.items() == null ? null : trained.settled(spec.catalogue(), null)) {
      ModelFiles.write(folder, settled == null ? trained : settled, description, null);
    }
    Map<String, Double> baseline = new LinkedHashMap<>();
    staged
        .histories()
        .summary
        .baseline()
        .forEach((name, value) -> baseline.put("val_" + name, value));
    if (!baseline.isEmpty()) {
      String scores =
          baseline.entrySet().stream()
              .map(each -> each.getKey() + " " + Decimals.brief(each.getValue()))
              .collect(Collectors.joining(", "));
      notes.accept(Notice.info("popularity has " + scores));
    }
    Map<String, String> columns = new LinkedHashMap<>();
    columns.put(job.events().user(), Spelling.count(staged.histories().summary.users(), "user"));
    columns.put(job.events().item(), Spelling.count(spec.catalogue().size(), "item"));
    columns.put(
        job.events().time(),
        "the order of " + Spelling.count(staged.histories().summary.events(), "event"));
    Stream.of(spec.users(), spec.items())
        .filter(Objects::nonNull)
        .flatMap(some -> some.columns().stream())
        .forEach(column -> columns.put(column.name(), column.summary()));
    report(
        fit.history(),
        new Recorder.Findings(baseline, Baseline.POPULARITY, null, List.of(), columns),
        notes);
  }
}
