package dev.lockstep.jobs.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One task of a job that has roles: a trainer, a server or the evaluator. */
public record RoleRun(TrainingRun run, Roles roles, Variables variables) {
  /** Returns the run folder, for the task that has written the model. */
  public Optional<Path> perform(FolderRun.Display display, Listener other) {
    Roles.Task own = roles.own();
    Path out = run.request.out();
    boolean served =
        ClusterSection.usesServers(run.strategy(roles.trainers().size(), roles.servers().size()));
    Path beaconFile = Beacon.fileOf(meetingFolder(), roles, variables);
    if (out != null && roles.rank() > 0) {
      display.onFolder(out);
    }
    Servers.Setup setup =
        new Servers.Setup(roles, variables, out, run.job.cluster(), display::println);
    if (own.evaluates()) {
      new Evaluator(run, roles, new Beacon.Reader(beaconFile, variables), display::println).run();
    } else if (own.serves() && served) {
      Servers.load().serve(setup, run.job.optimizer(), run.job.firstWeights());
    } else if (own.serves()) {
      display.println(
          "warning: the job's strategy uses no servers, so " + own + " has nothing to do");
    } else if (roles.rank() > 0 && served) {
      Servers.load()
          .work(
              setup,
              () -> {
                TrainingRun.Prepared prepared = run.prepare(display::println);
                return assignment(prepared, run.trainer(prepared).build());
              });
    } else if (roles.rank() > 0) {
      collectively(display, other);
    } else {
      try (Beacon beacon = new Beacon(beaconFile, run)) {
        return Optional.of(
            beacon.during(
                () ->
                    served
                        ? lead(setup, display, other, beacon)
                        : collectively(display, other, beacon)));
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
    AtomicReference<@Nullable Path> folder = new AtomicReference<>();
    Servers.load()
        .lead(
            setup,
            training -> {
              run.requireUsableFolder();
              TrainingRun.Prepared prepared = run.prepare(display::println);
              Path chosen = run.folder();
              folder.set(chosen);
              try (RunFolder held = run.claim(chosen);
                  Fit fit =
                      training.apply(
                          assignment(
                              prepared, run.leading(prepared, chosen, display, others).build()))) {
                run.save(prepared, fit, chosen, display::println);
              }
            });
    return requireNonNull(folder.get());
  }

  private Servers.Assignment assignment(TrainingRun.Prepared prepared, Trainer trainer) {
    TrainerParts parts =
        TrainerParts.of(run.adapted(trainer), prepared.data().train(), run.validationOf(prepared));
    Map<String, String> facts = JobFacts.ofRank(run.job.resolved());
    facts.putAll(parts.facts());
    return new Servers.Assignment(parts, facts);
  }
}
