package dev.lockstep.jobs.internal;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Watch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.report.Html;
import dev.lockstep.jobs.internal.report.Mistakes;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.table.Profile;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.jobs.internal.table.Tables;
import dev.lockstep.nn.Module;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a job from its file to a saved model, as one of its ranks. */
public final class TrainingRun extends FolderRun {
  record Prepared(FittedJob fitted, List<Head> heads, Staging.Staged data) {}

  final Job job;
  private final Tables tables;
  private final EvalMethod evaluation;
  private final @Nullable Function<Group, JobPipeline.Service> dataService;

  /**
   * Reads and checks the job, but none of its data. With no {@code dataService}, batches are made
   * here.
   */
  public TrainingRun(
      Request request,
      EvalMethod evaluation,
      @Nullable Function<Group, JobPipeline.Service> dataService) {
    this(request, Job.read(request.job(), request.overrides()), evaluation, dataService);
  }

  private TrainingRun(
      Request request,
      Job job,
      EvalMethod evaluation,
      @Nullable Function<Group, JobPipeline.Service> dataService) {
    super(request, job.checkpoint(), job.wishes());
    this.job = job;
    this.evaluation = evaluation;
    this.dataService = dataService;
    tables = new Tables(job.data(), Job.folderOf(request.job()));
  }

  /** The size of the job's training files. */
  public long tableBytes() {
    return tables.bytes();
  }

  @Override
  public List<Path> files() {
    return Stream.of(List.of(request.job()), tables.files(), job.files())
        .flatMap(List::stream)
        .toList();
  }

  /**
   * Checks the job's strategy against these numbers of tasks, and returns the one that they use.
   */
  public String strategy(int trainers, int servers) {
    String strategy =
        ClusterSection.resolve("cluster.strategy", job.cluster().strategy(), trainers, servers);
    Require.that(
        dataService == null || !ClusterSection.usesServers(strategy),
        "a data service does not go with parameter servers");
    return strategy;
  }

  public void requireEvaluable() {
    requireCheckpoints("--evaluator");
    Require.that(
        job.data().isValidated(), "--evaluator needs data.validation, and the job has none");
  }

  @Override
  public Path run(Group ranks, Display display, Listener... others) {
    ranks.agree(JobFacts.ofRank(job.resolved()));
    if (ranks.rank() == 0) {
      requireUsableFolder();
    }
    try (JobPipeline.Service service = dataService == null ? null : dataService.apply(ranks)) {
      Path written =
          train(
              ranks,
              prepareInTurn(ranks, () -> prepare(service, ranks, display::println)),
              display,
              others);
      if (service != null) {
        // A rank may hold the others' dispatcher.
        ranks.gather("the end of reading", new byte[0]);
      }
      return written;
    }
  }

  private Path train(Group ranks, Prepared prepared, Display display, Listener... others) {
    boolean first = ranks.rank() == 0;
    return inFolder(
        ranks,
        chosen -> {
          Trainer trainer =
              adapted(leading(prepared, chosen, display, others).communicator(ranks).build());
          Dataset train = prepared.data().train();
          Dataset validation = validationOf(prepared);
          if (validation != null && evaluation == EvalMethod.MASTER && ranks.size() > 1) {
            validation = Datasets.partition(first ? validation : validation.slice(0, 0));
          }
          try (Fit fit = validation == null ? trainer.fit(train) : trainer.fit(train, validation)) {
            if (first) {
              save(prepared, fit, chosen, display::println);
            }
          }
        });
  }

  Prepared prepare(Consumer<String> notes) {
    return prepare(null, null, notes);
  }

  /** {@code ranks} is null for a task that does not hold the tables and their state itself. */
  private Prepared prepare(
      JobPipeline.@Nullable Service service, @Nullable Group ranks, Consumer<String> notes) {
    Staging staging = new Staging(tables, job.seed(), notes);
    Profile profile = staging.profile();
    FittedJob fitted = FittedJob.of(job, job.architecture(), profile, notes);
    MemoryCheck memory = new MemoryCheck(fitted);
    if (ranks == null) {
      memory.requireDenseWeights();
    } else {
      memory.requireTraining(ranks, 1);
    }
    // The heads check the job against the labels, which is worth knowing before the rows are
    // encoded.
    Prepared prepared =
        new Prepared(
            fitted,
            fitted.heads(),
            service == null
                ? staging.stage(profile, fitted.target())
                : JobPipeline.from(service, job, Job.folderOf(request.job())));
    if (ranks != null) {
      memory.requireTraining(ranks, prepared.data().train().size());
    }
    return prepared;
  }

  /** The job's trainer, with no listeners and no files. */
  Trainer.Builder trainer(Prepared prepared) {
    Trainer.Builder trainer = prepared.fitted().trainer(prepared.heads());
    prepared.heads().forEach(head -> trainer.loss(head.output(), head.loss()));
    return trainer;
  }

  /** The job's trainer, as it writes to a run folder. */
  Trainer.Builder leading(Prepared prepared, Path runFolder, Display display, Listener... others) {
    return writing(trainer(prepared), runFolder, display, others);
  }

  /** The trainer as it runs under the request's way of evaluating. */
  Trainer adapted(Trainer trainer) {
    return trainersValidate() ? trainer : TrainerParts.withoutValidation(trainer);
  }

  /** What the trainers validate on. */
  @Nullable Dataset validationOf(Prepared prepared) {
    return trainersValidate() ? prepared.data().validation() : null;
  }

  void save(Prepared prepared, Fit fit, Path runFolder, Consumer<String> notes) {
    FittedJob fitted = prepared.fitted();
    Module module = fit.model().module();
    fitted.save(module, runFolder);
    Dataset validation = validationOf(prepared);
    Map<String, Double> constant =
        fitted.compare(
            prepared.heads(),
            fit.history(),
            new Staging.Staged(prepared.data().train(), validation),
            notes);
    Html mistakes =
        Mistakes.of(
            fitted.blueprint(),
            fitted.target(),
            module,
            validation != null ? validation : prepared.data().train(),
            validation != null ? "validation" : "training");
    report(fit, new Recorder.Findings(constant, List.of(mistakes), fitted.columns()), notes);
  }

  private boolean trainersValidate() {
    return evaluation == EvalMethod.ALL || evaluation == EvalMethod.MASTER;
  }

  /** One rank of each host stages the data. The others wait, and then find it in the cache. */
  private Prepared prepareInTurn(Group ranks, Supplier<Prepared> prepare) {
    Watch watch = ranks.session().watch();
    Duration usual = watch.setTimeout(STAGING);
    Prepared own = ranks.localRank() == 0 ? ranks.interruptibly(prepare) : null;
    ranks.gather("the end of staging", new byte[0]);
    Prepared prepared = own != null ? own : ranks.interruptibly(prepare);
    ranks.gather("the end of staging", new byte[0]);
    watch.setTimeout(usual);
    return prepared;
  }
}
