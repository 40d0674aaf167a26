package dev.lockstep.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(
    name = "completion",
    description = "Prints completions for bash and zsh: source <(lockstep completion)")
final class CompletionCommand extends Subcommand {
  @Override
  public void run() {
    out().println(AutoComplete.bash("lockstep", command.root().commandLine()));
  }
}
