package dev.lockstep.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "completion",
    description = "Prints completions for bash and zsh: source <(lockstep completion)")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class CompletionCommand implements Runnable {
  @Spec CommandSpec command;

  @Override
  public void run() {
    command
        .commandLine()
        .getOut()
        .println(AutoComplete.bash("lockstep", command.root().commandLine()));
  }
}
