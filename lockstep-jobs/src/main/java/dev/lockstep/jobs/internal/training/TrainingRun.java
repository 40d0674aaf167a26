package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.report.TrainedModel;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.ResumedDefaults;
import dev.lockstep.jobs.internal.settings.TrainingSections;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a job from its file to a saved model, as one of its ranks. */
public final class TrainingRun extends JobRun {
  /** As its file has it, and so the same for every task. */
  private final Job asked;

  /** With the defaults of the checkpoints that it resumes, if this task sees them. */
  final Job job;

  final Preparation preparation;
  private final EvalMethod evaluation;
  private @Nullable TrainedModel trained;
  private final @Nullable Function<Group, JobPipeline.Service> dataService;

  /** It reads none of the job's data. With no {@code dataService}, batches are made here. */
  public TrainingRun(
      Request request,
      Job job,
      EvalMethod evaluation,
      @Nullable Function<Group, JobPipeline.Service> dataService) {
    super(request, job.training());
    asked = job;
    this.job = request.intent().resume() ? asBegun(job) : job;
    this.evaluation = evaluation;
    this.dataService = dataService;
    preparation = new Preparation(this, this.job);
    Path out = request.out();
    Require.that(
        out == null
            || job.pretrained().files().stream()
                .noneMatch(file -> RunFolder.isModelFile(file, out)),
        "--out "
            + out
            + " holds a column's encoder, whose "
            + ModelFiles.WEIGHTS
            + " would be lost. Choose another folder.");
    Require.that(
        !readsTopic() || dataService == null,
        "a data service does not go with a topic, which each rank reads for itself");
    Require.that(
        !hasFolds() || trainersValidate(),
        "train.folds needs the trainers to validate, so it does not go with an evaluator or with --eval_method none");
  }

  /** Under {@code --overwrite}, checkpoints may be another job's, and then lend it nothing. */
  private Job asBegun(Job job) {
    Path checkpoints = checkpointsOf(folder());
    Job begun = ResumedDefaults.applyTo(job, checkpoints);
    boolean own =
        !request.intent().overwrite()
            || CheckpointedJob.ofNewest(checkpoints)
                .map(saved -> saved.isOf(begun))
                .orElseGet(() -> !ModelFiles.existIn(folder()));
    return own ? begun : job;
  }

  @Override
  public List<Path> namedPictures() {
    return preparation.namedPictures();
  }

  @Override
  public List<Path> files() {
    return Stream.of(
            List.of(request.job()), preparation.files(), job.files(), job.pretrained().files())
        .flatMap(List::stream)
        .filter(file -> !Files.isDirectory(file))
        .distinct()
        .toList();
  }

  @Override
  public String strategy(int trainers, int servers) {
    String strategy = super.strategy(trainers, servers);
    Require.that(
        dataService == null || !ClusterSection.usesServers(strategy),
        "a data service does not go with parameter servers");
    Require.that(
        !hasFolds() || !ClusterSection.usesServers(strategy),
        "train.folds does not go with parameter servers");
    return strategy;
  }

  /**
   * Only rank 0 has the folds that have ended, and a service divides its work among fixed ranks.
   */
  @Override
  public Optional<String> regroupsBy() {
    return hasFolds() || dataService != null
        ? Optional.empty()
        : Optional.of(FlatSettings.ofRank(asked.resolved()).toString());
  }

  @Override
  protected boolean readsTopic() {
    return job.topic().isPresent();
  }

  /** Throws for a job that has an evaluator, and cannot. */
  void requireNoTopic() {
    Require.that(
        !readsTopic(),
        "an evaluator does not go with a topic. The trainers validate on data.validation.");
  }

  private boolean hasFolds() {
    return job.data().split().folds() > 0;
  }

  @Override
  public void requireEvaluable() {
    requireCheckpoints("--evaluator");
    requireNoTopic();
    Require.that(!hasFolds(), "train.folds does not go with --evaluator");
    Require.that(
        job.data().isValidated(), "--evaluator needs data.validation, and the job has none");
  }

  @Override
  public Path run(Group ranks, Display display, Listener... others) {
    ranks.agree(FlatSettings.ofRank(asked.resolved()));
    return together(ranks, display::show, () -> prepareAndTrain(ranks, display, others));
  }

  private Path prepareAndTrain(Group ranks, Display display, Listener... others) {
    try (JobPipeline.Service service = dataService == null ? null : dataService.apply(ranks)) {
      PreparedFit prepared = preparation.onAllRanks(ranks, service, display);
      Path written = begin(ranks, display::show);
      if (hasFolds()) {
        new CrossValidation(this, ranks, display, others)
            .train(
                prepared,
                fold -> preparation.rows(prepared.fitted(), fold, service, note -> {}),
                written);
      } else {
        trainAndSave(
            ranks,
            () -> fit(ranks, prepared, written, display, others),
            fit -> save(prepared, fit, written, display::show));
      }
      if (service != null) {
        // A rank may hold the others' dispatcher.
        ranks.gather("the end of reading", new byte[0]);
      }
      return written;
    }
  }

  @Override
  public CheckpointedJob describe(Path runFolder) {
    // A job that goes on from its own folder's model changes that model itself.
    List<Path> others =
        job.files().stream().filter(file -> !RunFolder.isModelFile(file, runFolder)).toList();
    String start =
        Disk.checksum(others)
            + (others.size() < job.files().size() ? " and the folder's model" : "");
    return new CheckpointedJob(
        job.resolved(), preparation.checksums(), Map.of("what the model starts from", start), null);
  }

  @Override
  public List<Path> records(Path runFolder) {
    List<Path> all = new ArrayList<>(super.records(runFolder));
    all.addAll(Evaluator.filesIn(runFolder));
    Stream.of(runFolder.resolve(RunFolder.FOLDS)).filter(Files::exists).forEach(all::add);
    return all;
  }

  /** All ranks call it. */
  Fit fit(Group ranks, PreparedFit prepared, Path runFolder, Display display, Listener... others) {
    boolean first = ranks.rank() == 0;
    Trainer trainer =
        leading(prepared, runFolder, first, display, others).communicator(() -> ranks).build();
    Dataset train = prepared.data().train();
    Dataset validation = validationOf(prepared);
    if (validation != null && evaluation == EvalMethod.MASTER && ranks.size() > 1) {
      validation = Datasets.partition(first ? validation : validation.slice(0, 0));
    }
    return validation == null ? trainer.fit(train) : trainer.fit(train, validation);
  }

  /** All ranks call it. Each host stages the data, for later runs to find in its cache. */
  public FittedJob stageAhead(Group ranks, Display display) {
    return preparation.stageAhead(ranks, display);
  }

  /** The job's trainer, as it runs under the request's way of evaluating. */
  Trainer.Builder trainer(PreparedFit prepared) {
    return trainersValidate() ? prepared.trainer() : prepared.trainer().withoutValidation();
  }

  /** The job's trainer, as it writes to a run folder. */
  Trainer.Builder leading(
      PreparedFit prepared, Path runFolder, boolean first, Display display, Listener... others) {
    CheckpointedJob saved =
        first && hasCheckpoints() ? runFolder().job().with(prepared.fitted().encoders()) : null;
    return writing(trainer(prepared), runFolder, prepared.fold(), saved, display, others);
  }

  /** What the trainers validate on. */
  @Nullable Dataset validationOf(PreparedFit prepared) {
    return trainersValidate() ? prepared.data().validation() : null;
  }

  void save(PreparedFit prepared, Fit fit, Path runFolder, Consumer<Notice> notes) {
    // The rows are held out also where an evaluator, or nobody, validated.
    save(prepared, TrainingResult.of(fit, prepared.data().validation()), runFolder, notes);
  }

  void save(PreparedFit prepared, TrainingResult result, Path runFolder, Consumer<Notice> notes) {
    Recorder.Findings findings = result.save(prepared, runFolder, this::moved, notes);
    trained = findings.model();
    report(result.history(), findings, notes);
  }

  /** On rank 0, once the run has saved its model. */
  public TrainedModel trained() {
    return Objects.requireNonNull(trained);
  }

  private boolean trainersValidate() {
    return evaluation == EvalMethod.ALL || evaluation == EvalMethod.MASTER;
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
  void evaluate(Roles roles, ChiefStatusFile.Reader chief, Consumer<Notice> notes) {
    new Evaluator(this, roles, chief, notes).run();
  }

  @Override
  void serve(Servers.Setup setup) {
    Servers.load().serve(setup, this::optimizer, job.hasFirstWeights() ? this::firstWeights : null);
  }

  private Optimizer optimizer(String encoders) {
    return job.with(Encoders.parse(encoders).defaults()).training().optimizer();
  }

  private Path firstWeights(String encoders) {
    return FittedJob.of(job, Encoders.parse(encoders)).firstWeights().orElseThrow();
  }

  @Override
  Servers.Assignment follow(String encoders, Consumer<Notice> notes) {
    PreparedFit prepared =
        watched(() -> preparation.prepare(Encoders.parse(encoders), true, notes));
    return assignment(prepared, trainer(prepared).build());
  }

  @Override
  void lead(
      Function<Servers.Assignment, Fit> training,
      CompletableFuture<String> fitted,
      Display display,
      Listener... others) {
    Consumer<Notice> notes = display::show;
    Encoders encoders = preparation.encoders(notes);
    fitted.complete(encoders.toJson().toString());
    PreparedFit prepared = preparation.prepare(encoders, preparation.resumes(), notes);
    runFolder().begin(notes);
    Trainer trainer = leading(prepared, folder(), true, display, others).build();
    try (Fit fit = training.apply(assignment(prepared, trainer))) {
      save(prepared, fit, folder(), notes);
    }
  }

  private Servers.Assignment assignment(PreparedFit prepared, Trainer trainer) {
    return Servers.Assignment.of(
        trainer,
        prepared.data().train(),
        validationOf(prepared),
        prepared.fitted().job().resolved());
  }
}
