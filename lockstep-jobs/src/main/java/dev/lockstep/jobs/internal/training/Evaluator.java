package dev.lockstep.jobs.internal.training;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.scoring.AnswerTally;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.files.WeightFiles;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.strategy.internal.threads.Watchdog;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.train.internal.TrainerParts;
import dev.lockstep.train.internal.Worker;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows a run's checkpoints from a process of its own: scores each, keeps the best, and says when
 * it is enough.
 */
final class Evaluator {

  static final String BEST = "best";

  /** A file in the run folder that ends the training, as early stopping would. */
  static final String ENOUGH = ".lockstep-enough";

  private static final Duration PERIOD = Duration.ofMillis(100);

  private final TrainingRun run;
  private final Roles roles;
  private final ChiefStatusFile.Reader chief;
  private final Consumer<Notice> notes;
  private final List<ObjectNode> lines = new ArrayList<>();
  private volatile @Nullable String signal;

  Evaluator(TrainingRun run, Roles roles, ChiefStatusFile.Reader chief, Consumer<Notice> notes) {
    this.run = run;
    this.roles = roles;
    this.chief = chief;
    this.notes = notes;
  }

  /** What an evaluator has left in a run folder. The record, which tells that, comes last. */
  static List<Path> filesIn(Path folder) {
    return Stream.of(BEST, ENOUGH, RunFolder.EVALUATIONS)
        .map(folder::resolve)
        .filter(file -> Files.exists(folder.resolve(RunFolder.EVALUATIONS)) && Files.exists(file))
        .toList();
  }

  void run() {
    run.requireNoTopic();
    if (!run.job.data().isValidated() || !run.hasCheckpoints()) {
      String lacking = run.hasCheckpoints() ? "validation data" : "checkpoints";
      notes.accept(
          Notice.warning("the job has no " + lacking + ", so the evaluator has nothing to do"));
      return;
    }
    PreparedFit prepared =
        run.watched(() -> run.preparation.prepare(run.preparation.encoders(notes), true, notes));
    TrainerParts<?> parts =
        TrainerParts.of(
            prepared.trainer().build(), prepared.data().train(), prepared.data().validation());
    // This thread stays free, to report the other one if it sticks.
    CompletableFuture<Void> stuck = new CompletableFuture<>();
    try (Signals signals = Signals.trap(name -> signal = name)) {
      Runnable following = () -> follow(prepared, parts, stuck::completeExceptionally);
      Daemons.result(CompletableFuture.anyOf(Daemons.run("evaluator", following), stuck));
    }
  }

  private void follow(
      PreparedFit prepared, TrainerParts<?> parts, Consumer<LockstepException> stuck) {
    Libtorch.useThreads(RankMain.cores(roles.neighbours()), 1);
    try (Scope scope = Scope.open();
        Worker worker = parts.worker();
        Watchdog watchdog =
            Watchdog.overThisThread(
                () -> "the evaluator", run.job.training().cluster().stepTimeout(), stuck)) {
      Path folder = requireNonNull(await(status -> status.folder() != null, watchdog).folder());
      Disk.createFolder(folder.resolve(BEST));
      Optional<FolderLock> lock = FolderLock.attempt(folder.resolve(BEST));
      if (lock.isEmpty()) {
        notes.accept(
            Notice.info(
                "another evaluator follows " + folder + ", so this one only waits for the end"));
        await(ChiefStatusFile.Status::ended, watchdog);
        return;
      }
      try (FolderLock held = lock.get()) {
        new Following(folder, prepared, parts, worker, watchdog).toTheEnd();
      }
    }
  }

  private ChiefStatusFile.Status await(
      Predicate<ChiefStatusFile.Status> wanted, Watchdog watchdog) {
    ChiefStatusFile.Status status = status();
    for (; !wanted.test(status); status = status()) {
      watchdog.beat();
      Daemons.pause(PERIOD);
    }
    return status;
  }

  /** Throws if the chief has failed or stopped, or this task is to stop. */
  private ChiefStatusFile.Status status() {
    ChiefStatusFile.Status status = chief.read();
    Failure failure = status.failure();
    if (failure != null) {
      throw failure.toException(true, null);
    } else if (signal != null) {
      String message = "the evaluator was stopped by " + signal;
      throw new Failure(Failure.Kind.STOPPED, roles.rank(), message).toException(false, null);
    }
    return status;
  }

  /** The work on one run folder. */
  private final class Following {
    private final Path folder;
    private final FittedJob fitted;
    private final Dataset validation;

    private final TrainerParts<?> parts;
    private final Worker worker;
    private final Watchdog watchdog;
    private final Function<Map<String, Double>, TrainerParts.Standing> earlyStopping;
    private long lastStep = -1;
    private long bestStep = -1;

    Following(
        Path folder,
        PreparedFit prepared,
        TrainerParts<?> parts,
        Worker worker,
        Watchdog watchdog) {
      this.folder = folder;
      fitted = prepared.fitted();
      validation = requireNonNull(prepared.data().validation());
      this.parts = parts;
      this.worker = worker;
      this.watchdog = watchdog;
      earlyStopping = parts.earlyStopping();
    }

    void toTheEnd() {
      recall();
      for (boolean more = true; more; watchdog.beat()) {
        // In this order, so that a checkpoint written just before the end is seen.
        boolean ended = status().ended();
        Optional<Path> next =
            CheckpointFolder.checkpointsIn(run.checkpointsOf(folder)).stream()
                .filter(each -> CheckpointFolder.stepOf(each) > lastStep)
                .findFirst();
        next.ifPresentOrElse(
            checkpoint -> CheckpointFolder.reading(checkpoint, this::evaluate),
            () -> Daemons.pause(PERIOD));
        more = next.isPresent() || !ended;
      }
      if (parts.stopsEarly()
          && roles.evaluation() == EvalMethod.SEPARATE
          && bestStep >= 0
          && bestStep != lastStep) {
        try (StoredTensors best =
            new StoredTensors(SavedModel.read(folder.resolve(BEST), SavedModel::weights), 0)) {
          WeightFiles.load(best, worker.model());
          save(folder, notes);
        }
        notes.accept(Notice.info("kept the best weights, from step " + bestStep));
      }
      if (roles.own().address() == null && roles.tasks().get(0).address() == null) {
        chief.remove();
      }
    }

    /** Goes on from the record of an earlier start. */
    private void recall() {
      Path record = folder.resolve(RunFolder.EVALUATIONS);
      try {
        for (String line : Files.exists(record) ? Files.readAllLines(record) : List.<String>of()) {
          if (Json.parse(line) instanceof ObjectNode json) {
            note(json, earlyStopping.apply(Json.numbers(json)));
          }
        }
      } catch (IOException e) {
        throw Disk.cannotRead(record, e);
      } catch (IllegalArgumentException e) {
        throw new BadInputException(
            record + " is damaged. Remove it, and the evaluator starts afresh.", e);
      }
    }

    private void evaluate(StoredCheckpoint checkpoint) {
      Require.that(
          CheckpointedJob.in(checkpoint.folder())
              .map(CheckpointedJob::encoders)
              .map(saved -> saved.ofRows().equals(fitted.encoders().ofRows()))
              .orElse(true),
          checkpoint.folder()
              + " was trained with other encoders than the evaluator has. Start it with the chief's job and flags.");
      long step = CheckpointFolder.stepOf(checkpoint.folder());
      try (StoredTensors weights = checkpoint.open(StoredCheckpoint.MODEL)) {
        Module model = worker.model();
        WeightFiles.load(weights, model);
        Consumer<Batch> beforeBatch =
            batch -> {
              watchdog.beat();
              RemoteTable.showRowsFor(model, batch.inputs());
            };
        Map<String, Double> values =
            parts.merge(List.of(worker.evaluate(0, 1, beforeBatch))).validated();
        TrainerParts.Standing standing = earlyStopping.apply(values);
        if (standing.isBest()) {
          save(folder.resolve(BEST), unused -> {});
        }
        ObjectNode line =
            Json.object().put("step", step).put("epochs", checkpoint.state().path("epochs").size());
        Json.putNumbers(line, values);
        note(line.put(BEST, standing.isBest()), standing);
        Disk.publish(
            folder.resolve(RunFolder.EVALUATIONS),
            draft -> Files.write(draft, lines.stream().map(JsonNode::toString).toList()));
        notes.accept(Notice.info("evaluated " + line));
      }
    }

    /** Saves the worker's weights, with thresholds of their own. */
    private void save(Path into, Consumer<Notice> told) {
      AnswerTally answers = fitted.tally(true);
      if (run.job.thresholds().choosesAny()) {
        answers.add(worker.model(), validation, watchdog::beat);
      }
      fitted.withThresholds(answers, told).save(worker.model(), into);
    }

    private void note(ObjectNode line, TrainerParts.Standing standing) {
      lines.add(line);
      lastStep = line.path("step").asLong();
      bestStep = standing.isBest() ? lastStep : bestStep;
      if (standing.stops()) {
        Disk.publish(folder.resolve(ENOUGH), Files::createFile);
      }
    }
  }
}
