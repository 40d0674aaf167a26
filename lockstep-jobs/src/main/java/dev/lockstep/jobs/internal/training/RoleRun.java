package dev.lockstep.jobs.internal.training;

import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** One task of a job that has roles: a trainer, a server or the evaluator. */
public record RoleRun(JobRun run, Roles roles, Variables variables) {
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
        new Servers.Setup(roles, variables, out, run.sections().cluster(), display::show);
    if (own.evaluates()) {
      run.evaluate(roles, new ChiefStatusFile.Reader(statusFile, variables), display::show);
    } else if (own.serves() && served) {
      run.serve(setup);
    } else if (own.serves()) {
      display.show(
          Notice.warning("the job's strategy uses no servers, so " + own + " has nothing to do"));
    } else if (roles.rank() > 0 && served) {
      Servers.load().work(setup, fitted -> run.follow(fitted, display::show));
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
        training ->
            run.watched(
                () -> {
                  run.lead(training, fitted, display, others);
                  return true;
                });
    return run.owning(
        display::show,
        () -> {
          Servers.load().lead(setup, fitted, body);
          return run.folder();
        });
  }
}
