package dev.lockstep.jobs.internal.training;

import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** One task of a job that has roles: a trainer, a server or the evaluator. */
public record RoleRun(TrainingRun run, Roles roles, Variables variables) {
  /** Returns the run folder, for the task that has written the model. */
  public Optional<Path> perform(FolderRun.Display display, Listener other) {
    Roles.Task own = roles.own();
    Path out = run.request.out();
    boolean served =
        ClusterSection.usesServers(run.strategy(roles.trainers().size(), roles.servers().size()));
    Path statusFile = ChiefStatusFile.fileOf(meetingFolder(), roles, variables);
    if (out != null && roles.rank() > 0) {
      display.onFolder(out);
    }
    Servers.Setup setup =
        new Servers.Setup(roles, variables, out, run.job.training().cluster(), display::show);
    if (own.evaluates()) {
      new Evaluator(run, roles, new ChiefStatusFile.Reader(statusFile, variables), display::show)
          .run();
    } else if (own.serves() && served) {
      Function<String, Path> first = run.job.hasFirstWeights() ? this::firstWeights : null;
      Servers.load().serve(setup, this::optimizer, first);
    } else if (own.serves()) {
      display.show(
          Notice.warning("the job's strategy uses no servers, so " + own + " has nothing to do"));
    } else if (roles.rank() > 0 && served) {
      Servers.load().work(setup, encoders -> follow(Encoders.parse(encoders), display::show));
    } else if (roles.rank() > 0) {
      collectively(display, other);
    } else {
      try (ChiefStatusFile status = new ChiefStatusFile(statusFile, run)) {
        Supplier<Path> work =
            served
                ? () -> lead(setup, display, other, status)
                : () -> collectively(display, other, status);
        return Optional.of(status.during(work));
      }
    }
    return Optional.empty();
  }

  private Optimizer optimizer(String encoders) {
    return run.job.with(Encoders.parse(encoders).defaults()).training().optimizer();
  }

  private Path firstWeights(String encoders) {
    return FittedJob.of(run.job, Encoders.parse(encoders)).firstWeights().orElseThrow();
  }

  private Servers.Assignment follow(Encoders encoders, Consumer<Notice> notes) {
    PreparedFit prepared = run.watched(() -> run.preparation.prepare(encoders, true, notes));
    return assignment(prepared, run.trainer(prepared).build());
  }

  private Path meetingFolder() {
    return Objects.requireNonNullElse(run.request.out(), RunFolder.RUNS);
  }

  private Path collectively(FolderRun.Display display, Listener... others) {
    try (Group ranks = Group.join(roles.amongTrainers(variables), variables, meetingFolder())) {
      return ranks.guard(() -> run.run(ranks, display, others));
    }
  }

  private Path lead(Servers.Setup setup, FolderRun.Display display, Listener... others) {
    CompletableFuture<String> fitted = new CompletableFuture<>();
    Consumer<Function<Servers.Assignment, Fit>> body =
        training -> run.watched(() -> trainAsChief(training, fitted, display, others));
    return run.owning(
        display::show,
        () -> {
          Servers.load().lead(setup, fitted, body);
          return run.folder();
        });
  }

  private Path trainAsChief(
      Function<Servers.Assignment, Fit> training,
      CompletableFuture<String> fitted,
      FolderRun.Display display,
      Listener... others) {
    Consumer<Notice> notes = display::show;
    Encoders encoders = run.preparation.encoders(notes);
    fitted.complete(encoders.toJson().toString());
    PreparedFit prepared = run.preparation.prepare(encoders, run.preparation.resumes(), notes);
    run.runFolder().begin(notes);
    Trainer trainer = run.leading(prepared, run.folder(), true, display, others).build();
    try (Fit fit = training.apply(assignment(prepared, trainer))) {
      run.save(prepared, fit, run.folder(), notes);
    }
    return run.folder();
  }

  private Servers.Assignment assignment(PreparedFit prepared, Trainer trainer) {
    TrainerParts<Fit> parts =
        TrainerParts.of(trainer, prepared.data().train(), run.validationOf(prepared));
    Map<String, String> settings = FlatSettings.ofRank(prepared.fitted().job().resolved());
    settings.putAll(parts.facts());
    return new Servers.Assignment(parts, settings);
  }
}
