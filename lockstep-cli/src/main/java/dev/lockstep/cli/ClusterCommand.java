package dev.lockstep.cli;

import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Require;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "cluster",
    description = "Prints the roles that TF_CONFIG and the flags give, as JSON.",
    sortOptions = false)
final class ClusterCommand extends Subcommand {
  @Mixin RoleFlags flags;

  @Override
  public void run() {
    Optional<Roles> roles = flags.roles(Variables.ofProcess());
    Require.that(
        roles.isPresent(), "nothing lists a cluster: set TF_CONFIG, or give --worker_hosts");
    out().println(flags.toJson(roles.get()));
  }
}
