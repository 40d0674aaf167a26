package dev.lockstep.cli;

import dev.lockstep.StoppedException;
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
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "study",
    description = "Runs a solver many times, and trains on its time steps as they come.",
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class StudyCommand implements Runnable {
  @Parameters(paramLabel = "STUDY.yaml")
  Path study;

  @Mixin RunFlags flags;

  @Override
  public void run() {
    Variables variables = flags.launch.variables();
    Placement placement = ClusterEnvironments.detect(variables, flags.meetingFolder());
    FolderRun.Request request = flags.request(study, List.of());
    Optional<Plan> plan = flags.launch.plan(placement, 0);
    ProcessRole part =
        new ProcessRole(variables, placement, null, new RoleFlags(), flags.meetingFolder());
    try {
      if (plan.isPresent()) {
        flags.startRanks(
            plan.get(), new StudyRun(request), request, Program.RankRoles.ALIKE, List.of());
      } else {
        flags.beRank(part.read(() -> new StudyRun(request)), part);
      }
    } catch (StoppedException e) {
      throw flags.explained(e, placement);
    }
  }
}
