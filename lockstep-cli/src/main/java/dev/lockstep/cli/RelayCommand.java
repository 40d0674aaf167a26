package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.services.internal.study.Sender;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** For a scheduler that cannot bring a solver's output back to the study. */
@Command(
    name = "relay",
    hidden = true,
    description = "Runs a solver, and sends the frames that it writes to its study.")
final class RelayCommand implements Runnable {
  @Option(names = "--parameter")
  double[] parameters = new double[0];

  @Parameters(arity = "1..*")
  List<String> solver = new ArrayList<>();

  @Override
  public void run() {
    try (Sender sender = Sender.fromVariables(parameters)) {
      Process process =
          new ProcessBuilder(solver).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      try {
        sender.relay(process.getInputStream());
        int status = process.onExit().join().exitValue();
        Require.that(status == 0, "the solver exited with status " + status);
        sender.finish();
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException e) {
      throw new BadInputException("cannot run the solver: " + e.getMessage(), e);
    }
  }
}
