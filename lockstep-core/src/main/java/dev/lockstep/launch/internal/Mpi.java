package dev.lockstep.launch.internal;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One {@code mpirun} for each host, so that the loss of one does not take the others along. */
public final class Mpi implements RemoteShell {
  private final String program;
  private final List<String> options;
  private @Nullable Boolean open;

  public Mpi(String program, List<String> options) {
    this.program = program;
    this.options = options;
  }

  @Override
  public List<String> command(String host, List<String> command) {
    List<String> words = new ArrayList<>(List.of(program));
    // It would bind a lone process to one core, and leave the ranks only that.
    if (isOpenMpi() && options.stream().noneMatch(each -> each.endsWith("-bind-to"))) {
      words.addAll(List.of("--bind-to", "none"));
    }
    if (isOpenMpi() && "root".equals(System.getProperty("user.name"))) {
      words.add("--allow-run-as-root");
    }
    words.addAll(options);
    words.addAll(List.of(isOpenMpi() ? "--host" : "-hosts", host, "-n", "1", "-wdir", "/"));
    words.addAll(command);
    return words;
  }

  private synchronized boolean isOpenMpi() {
    if (open == null) {
      String version = Shell.output(List.of(program, "--version"), Duration.ofSeconds(30));
      open = Pattern.compile("Open ?(MPI|RTE)|open-mpi").matcher(version).find();
    }
    return open;
  }
}
