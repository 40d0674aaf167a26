package dev.lockstep.launch.internal;

import dev.lockstep.cluster.internal.Variables;
import java.util.ArrayList;
import java.util.List;

/** {@code ssh}, or a program that takes the same arguments, such as OAR's {@code oarsh}. */
public record Ssh(String program, List<String> options) implements RemoteShell {
  /** Has ssh give up by itself when we would, in case we are no longer there to end it. */
  Ssh withDeadlines(Variables variables) {
    List<String> more = new ArrayList<>(options);
    more.add("-oConnectTimeout=" + (variables.startTimeout().toSeconds() + 1));
    more.add("-oServerAliveInterval=1");
    more.add("-oServerAliveCountMax=" + Math.max(1, variables.heartbeatTimeout().toSeconds() - 1));
    return new Ssh(program, more);
  }

  @Override
  public List<String> command(String host, List<String> command) {
    List<String> words = new ArrayList<>(List.of(program));
    // Of two values for one option ssh takes the first, so the user's come before ours.
    words.addAll(options);
    words.addAll(List.of("-T", "-oBatchMode=yes", host.replaceAll("[\\[\\]]", "")));
    words.add("exec " + Shell.join(command));
    return words;
  }
}
