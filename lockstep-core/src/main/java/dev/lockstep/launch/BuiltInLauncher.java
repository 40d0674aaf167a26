package dev.lockstep.launch;

import dev.lockstep.launch.internal.RemoteShell;
import java.util.List;

/** Keeps ssh and MPI known as such, since each needs more care than a command line. */
record BuiltInLauncher(RemoteShell shell) implements Launcher {
  @Override
  public List<String> command(String host, List<String> command) {
    return shell.command(host, command);
  }
}
