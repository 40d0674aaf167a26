package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "cluster",
    description = "Prints the roles that TF_CONFIG and the flags give, as JSON.",
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class ClusterCommand implements Runnable {
  @Spec CommandSpec command;
  @Mixin RoleFlags flags;

  @Override
  public void run() {
    Roles roles =
        flags
            .roles(Variables.ofProcess())
            .orElseThrow(
                () ->
                    new BadInputException(
                        "nothing lists a cluster: set TF_CONFIG, or give --worker_hosts"));
    command.commandLine().getOut().println(flags.toJson(roles));
  }
}
