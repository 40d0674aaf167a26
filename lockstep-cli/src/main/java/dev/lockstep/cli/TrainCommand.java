package dev.lockstep.cli;

import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.training.TrainingRun;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "train",
    description = "Trains the model that a job file describes.",
    sortOptions = false)
final class TrainCommand extends FolderCommand {

  @Parameters(paramLabel = "JOB.yaml")
  Path job;

  @Mixin ExtraRoles extras;
  @Mixin RoleFlags roleFlags;
  @Mixin DataServiceFlags dataService;

  @Override
  public void run() {
    Variables variables = launch.variables();
    Launching.unsetStatusFile();
    Optional<Roles> roles = roles(variables);
    Placement placement =
        roles
            .map(found -> found.placement(variables))
            .orElseGet(() -> ClusterEnvironments.detect(variables, meetingFolder()));
    String strategy = "cluster.strategy=" + Json.MAPPER.valueToTree(roleFlags.strategy());
    FolderRun.Request request =
        request(job, roleFlags.strategy().isEmpty() ? List.of() : List.of(strategy));
    EvalMethod evaluation =
        roles.map(Roles::evaluation).orElseGet(() -> extras.evaluation(roleFlags.evaluation()));
    Optional<Plan> plan =
        extras.count() > 0 && !RankMain.isLaunched()
            ? Optional.of(launch.localPlan(placement, extras.count()))
            : launch.plan(placement, 0);
    boolean readsFirst = plan.isEmpty() && main().ownsProcess && Libtorch.blasDependsOnThreads();
    if (plan.isEmpty() && !readsFirst) {
      preloadIfAlone(placement);
    }
    ProcessRole part =
        new ProcessRole(variables, placement, roles.orElse(null), roleFlags, meetingFolder());
    Supplier<TrainingRun> reading =
        () -> new TrainingRun(request, evaluation, dataService.connection());
    TrainingRun run =
        plan.isPresent() ? reading.get() : part.read(() -> part.checked(reading.get()));
    if (readsFirst) {
      Libtorch.expectThreads(part.threads(run));
      preloadIfAlone(placement);
    }
    boolean resumable = false;
    try {
      if (plan.isPresent()) {
        List<String> more = new ArrayList<>(extras.arguments());
        more.addAll(dataService.arguments());
        more.add("--eval_method=" + Setting.spell(evaluation));
        Program.RankRoles each = extras.rankRoles(plan.get(), run, roleFlags.evaluation());
        startRanks(plan.get(), run, each, extras.compilation(), more);
      } else {
        beRank(run, part);
      }
    } catch (StoppedException e) {
      resumable = true;
      throw explained(e, placement);
    } finally {
      if (!resumable && placement.rank() == 0) {
        dataService.atEnd(this::show);
      }
    }
  }

  /** Empty for a job whose processes are all alike, and that no platform lists. */
  private Optional<Roles> roles(Variables variables) {
    if (!RankMain.isLaunched() || extras.count() == 0) {
      return roleFlags.roles(variables);
    }
    int rank = variables.count(Variables.RANK, 0);
    int size = variables.count(Variables.WORLD_SIZE, 1);
    return Optional.of(extras.roles(rank, size, roleFlags.evaluation()));
  }
}
