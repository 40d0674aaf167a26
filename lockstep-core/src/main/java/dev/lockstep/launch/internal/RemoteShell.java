package dev.lockstep.launch.internal;

import java.util.List;

/** Runs a command on a host, as {@code Launcher} describes. */
public interface RemoteShell {
  List<String> command(String host, List<String> command);
}
