package dev.lockstep.cli;

import dev.lockstep.StoppedException;
import dev.lockstep.cli.Launching.Compilation;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.services.internal.study.StudyRun;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "study",
    description = "Runs a solver many times, and trains on its time steps as they come.",
    sortOptions = false)
final class StudyCommand extends FolderCommand {
  @Parameters(paramLabel = "STUDY.yaml")
  Path study;

  @Override
  public void run() {
    Variables variables = launch.variables();
    Placement placement = ClusterEnvironments.detect(variables, meetingFolder());
    FolderRun.Request request = request(study, List.of());
    Optional<Plan> plan = launch.plan(placement, 0);
    ProcessRole part =
        new ProcessRole(variables, placement, null, new RoleFlags(), meetingFolder());
    try {
      if (plan.isPresent()) {
        Compilation usual = Compilation.OF_RANKS;
        startRanks(plan.get(), new StudyRun(request), Program.RankRoles.ALIKE, usual, List.of());
      } else {
        beRank(part.read(() -> new StudyRun(request)), part);
      }
    } catch (StoppedException e) {
      throw explained(e, placement);
    }
  }
}
