package dev.lockstep.cli;

import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.training.TrainingRun;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.RankMain;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "train",
    description = "Trains the model that a job file describes.",
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class TrainCommand implements Runnable {

  @Spec CommandSpec command;

  @Parameters(paramLabel = "JOB.yaml")
  Path job;

  @Mixin RunFlags flags;
  @Mixin ExtraRoles extras;
  @Mixin RoleFlags roleFlags;
  @Mixin DataServiceFlags dataService;

  @Override
  public void run() {
    Variables variables = flags.launch.variables();
    Launching.unsetStatusFile();
    Optional<Roles> roles = roles(variables);
    Placement placement =
        roles
            .map(found -> found.placement(variables))
            .orElseGet(() -> ClusterEnvironments.detect(variables, flags.meetingFolder()));
    FolderRun.Request request =
        flags.request(
            job,
            roleFlags.strategy().isEmpty()
                ? List.of()
                : List.of("cluster.strategy=" + Json.MAPPER.valueToTree(roleFlags.strategy())));
    EvalMethod evaluation =
        roles.map(Roles::evaluation).orElseGet(() -> extras.evaluation(roleFlags.evaluation()));
    Optional<Plan> plan =
        extras.count() > 0 && !RankMain.isLaunched()
            ? Optional.of(flags.launch.localPlan(placement, extras.count()))
            : flags.launch.plan(placement, 0);
    if (plan.isEmpty()) {
      Launching.preloadIfAlone(command, placement);
    }
    ProcessRole part =
        new ProcessRole(variables, placement, roles.orElse(null), roleFlags, flags.meetingFolder());
    Supplier<TrainingRun> reading =
        () -> new TrainingRun(request, evaluation, dataService.connection());
    TrainingRun run =
        plan.isPresent() ? reading.get() : part.read(() -> part.checked(reading.get()));
    boolean resumable = false;
    try {
      if (plan.isPresent()) {
        List<String> more =
            Stream.of(
                    extras.arguments(),
                    dataService.arguments(),
                    List.of("--eval_method=" + Setting.spell(evaluation)))
                .flatMap(List::stream)
                .toList();
        flags.startRanks(
            plan.get(),
            run,
            request,
            extras.rankRoles(plan.get(), run, roleFlags.evaluation()),
            more);
      } else {
        flags.beRank(run, part);
      }
    } catch (StoppedException e) {
      resumable = true;
      throw flags.explained(e, placement);
    } finally {
      if (!resumable && placement.rank() == 0) {
        dataService.atEnd(Notice.printedTo(command.commandLine().getErr()));
      }
    }
  }

  /** Empty for a job whose processes are all alike, and that no platform lists. */
  private Optional<Roles> roles(Variables variables) {
    return RankMain.isLaunched() && extras.count() > 0
        ? Optional.of(
            extras.roles(
                variables.count(Variables.RANK, 0),
                variables.count(Variables.WORLD_SIZE, 1),
                roleFlags.evaluation()))
        : roleFlags.roles(variables);
  }
}
