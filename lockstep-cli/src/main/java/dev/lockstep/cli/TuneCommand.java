package dev.lockstep.cli;

import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.training.ExpectedThreads;
import dev.lockstep.jobs.internal.tuning.TuningRun;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "tune",
    description = "Searches for a job's best settings, and keeps the best model.",
    sortOptions = false)
final class TuneCommand extends FolderCommand {
  @Parameters(paramLabel = "JOB.yaml")
  Path job;

  @Override
  public void run() {
    runAlike(job, this::read);
  }

  private TuningRun read(FolderRun.Request request) {
    return TuningRun.of(request, out()::println);
  }

  /** A trial gets the BLAS that {@code train} would choose for one such process. */
  @Override
  void beRank(FolderRun run, ProcessRole part) {
    if (main().ownsProcess && run instanceof TuningRun search && Libtorch.blasDependsOnThreads()) {
      int cores = RankMain.cores(Math.max(1, part.placement().localSize()));
      Libtorch.expectThreads(ExpectedThreads.of(search.first(), cores, 1));
    }
    preloadIfAlone(part.placement());
    super.beRank(run, part);
  }
}
