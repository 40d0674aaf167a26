package dev.lockstep.cli;

import dev.lockstep.services.internal.study.StudyRun;
import java.nio.file.Path;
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
    runAlike(study, StudyRun::new);
  }
}
