package dev.lockstep.launch.internal;

import dev.lockstep.launch.Launcher;
import java.util.ArrayList;
import java.util.List;

/** {@code ssh}, or a program that takes the same arguments, such as OAR's {@code oarsh}. */
public record Ssh(String program, List<String> options) implements Launcher {
  @Override
  public List<String> command(String host, List<String> command) {
    List<String> words = new ArrayList<>(List.of(program));
    // Of two values for one option ssh takes the first, so the user's come before ours.
    words.addAll(options);
    words.addAll(
        List.of(
            "-T",
            "-oBatchMode=yes",
            host.replaceAll("[\\[\\]]", ""),
            "exec " + Shell.join(command)));
    return words;
  }
}
