package dev.lockstep.jobs.internal;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Watch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.table.Profile;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.jobs.internal.table.Tables;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a job from its file to a saved model, as one of its ranks. */
public final class TrainingRun {
  /** Staging has no steps to time. A rank that dies meanwhile is noticed by its heartbeats. */
  static final Duration STAGING = Duration.ofDays(2);

  /**
   * What the command line asked for.
   *
   * @param out null for a new folder under {@code runs}
   * @param checkpoints null for the job's own choice
   * @param dataService null for batches that are made here
   * @param overrides of the form {@code train.epochs=3}
   */
  public record Request(
      Path job,
      @Nullable Path out,
      @Nullable Path checkpoints,
      RunFolder.Intent intent,
      @Nullable Instant deadline,
      EvalMethod evaluation,
      @Nullable Function<Group, JobPipeline.Service> dataService,
      List<String> overrides) {}

  /** Shows one rank's run. */
  public interface Display extends Listener {
    void println(String line);

    /** Called once the run folder is known, and held if this is rank 0. */
    void onFolder(Path folder);
  }

  record Prepared(FittedJob fitted, List<Head> heads, Staging.Staged data) {}

  final Request request;
  final Job job;
  private @Nullable Path folder;
  private final Tables tables;

  /** Reads and checks the job, but none of its data. */
  public TrainingRun(Request request) {
    this.request = request;
    job = Job.read(request.job(), request.overrides());
    tables = new Tables(job.data(), Job.folderOf(request.job()));
    Require.that(
        !request.intent().resume() || request.out() != null,
        "--resume needs the run folder to go on with: give --out");
    if (request.intent().resume() && !request.intent().restarted()) {
      requireCheckpoints("--resume");
    }
    if (request.deadline() != null) {
      requireCheckpoints("--deadline");
    }
  }

  /** The size of the job's training files. */
  public long tableBytes() {
    return tables.bytes();
  }

  /** All files that the job reads. */
  public List<Path> files() {
    return Stream.of(List.of(request.job()), tables.files(), job.files())
        .flatMap(List::stream)
        .toList();
  }

  public boolean hasCheckpoints() {
    return job.checkpoint().enabled();
  }

  public void requireCheckpoints(String flag) {
    Require.that(
        hasCheckpoints(), flag + " needs checkpoints, and the job's checkpoint.enabled is false");
  }

  /**
   * Checks the job's strategy against these numbers of tasks, and returns the one that they use.
   */
  public String strategy(int trainers, int servers) {
    String strategy =
        ClusterSection.resolve("cluster.strategy", job.cluster().strategy(), trainers, servers);
    Require.that(
        request.dataService() == null || !ClusterSection.usesServers(strategy),
        "a data service does not go with parameter servers");
    return strategy;
  }

  public void requireEvaluable() {
    requireCheckpoints("--evaluator");
    Require.that(
        job.data().isValidated(), "--evaluator needs data.validation, and the job has none");
  }

  public Path checkpointsOf(Path folder) {
    Path chosen = request.checkpoints() != null ? request.checkpoints() : job.checkpoint().folder();
    return chosen != null ? chosen : folder.resolve(RunFolder.CHECKPOINTS);
  }

  /** The run folder, which is made now if it is a new one. */
  public synchronized Path folder() {
    if (folder == null) {
      Path out = request.out();
      folder =
          out != null
              ? out
              : RunFolder.fresh(
                  String.valueOf(request.job().getFileName()).replaceFirst("\\.[^.]*$", ""));
    }
    return folder;
  }

  /** Takes the run folder, if this run may use it. */
  public RunFolder claim(Path folder) {
    return RunFolder.open(folder, checkpointsOf(folder), request.intent());
  }

  /** All ranks call it. Returns rank 0's run folder. */
  public Path run(Group ranks, Display display, Listener... others) {
    ranks.agree(JobFacts.ofRank(job.resolved()));
    if (ranks.rank() == 0) {
      requireUsableFolder();
    }
    try (JobPipeline.Service service =
        request.dataService() == null ? null : request.dataService().apply(ranks)) {
      Path written =
          train(
              ranks,
              prepareInTurn(ranks, () -> prepare(service, display::println)),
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
    Path chosen =
        Path.of(
            new String(
                ranks.fromFirst(
                    "the run folder",
                    (first ? folder().toString() : "").getBytes(StandardCharsets.UTF_8)),
                StandardCharsets.UTF_8));
    try (RunFolder held = first ? claim(chosen) : null) {
      ranks.gather("the run folder", new byte[0]);
      Trainer trainer =
          adapted(leading(prepared, chosen, display, others).communicator(ranks).build());
      Dataset train = prepared.data().train();
      Dataset validation = validationOf(prepared);
      if (validation != null && request.evaluation() == EvalMethod.MASTER && ranks.size() > 1) {
        validation = Datasets.partition(first ? validation : validation.slice(0, 0));
      }
      try (Fit fit = validation == null ? trainer.fit(train) : trainer.fit(train, validation)) {
        if (first) {
          save(prepared, fit, chosen, display::println);
        }
      }
    }
    return chosen;
  }

  /** Fails now if {@link #claim} would, so that nobody waits for the data first. */
  void requireUsableFolder() {
    Path out = request.out();
    if (out != null) {
      RunFolder.requireUsable(out, checkpointsOf(out), request.intent());
    }
  }

  Prepared prepare(Consumer<String> notes) {
    return prepare(null, notes);
  }

  private Prepared prepare(JobPipeline.@Nullable Service service, Consumer<String> notes) {
    Staging staging = new Staging(tables, job.seed(), notes);
    Profile profile = staging.profile();
    FittedJob fitted = FittedJob.of(job, job.architecture(), profile, notes);
    // The heads check the job against the labels, which is worth knowing before the rows are
    // encoded.
    return new Prepared(
        fitted,
        fitted.heads(),
        service == null
            ? staging.stage(profile, fitted.target())
            : JobPipeline.from(service, job, Job.folderOf(request.job())));
  }

  /** The job's trainer, with no listeners and no files. */
  Trainer.Builder trainer(Prepared prepared) {
    Trainer.Builder trainer = prepared.fitted().trainer(prepared.heads());
    prepared.heads().forEach(head -> trainer.loss(head.output(), head.loss()));
    return trainer;
  }

  /** The job's trainer, as it writes to a run folder. */
  Trainer.Builder leading(Prepared prepared, Path runFolder, Display display, Listener... others) {
    display.onFolder(runFolder);
    Trainer.Builder trainer =
        trainer(prepared).listener(new HistoryFile(runFolder)).listener(display);
    Arrays.stream(others).forEach(trainer::listener);
    if (!job.checkpoint().enabled()) {
      return trainer;
    }
    Checkpoints checkpoints =
        job.checkpoint()
            .timing()
            .apply(Checkpoints.in(checkpointsOf(runFolder)))
            .resume(request.intent().resume())
            .suspendOnFile(runFolder.resolve(RunFolder.STOP_FILE));
    Instant deadline = request.deadline();
    return trainer.checkpoints(deadline == null ? checkpoints : checkpoints.suspendAt(deadline));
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
    prepared.fitted().save(fit.model().module(), runFolder);
    prepared
        .fitted()
        .compare(
            prepared.heads(),
            fit.history(),
            new Staging.Staged(prepared.data().train(), validationOf(prepared)),
            notes);
  }

  private boolean trainersValidate() {
    return request.evaluation() == EvalMethod.ALL || request.evaluation() == EvalMethod.MASTER;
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
