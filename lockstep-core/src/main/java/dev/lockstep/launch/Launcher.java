package dev.lockstep.launch;

import dev.lockstep.launch.internal.Mpi;
import dev.lockstep.launch.internal.Ssh;
import java.util.List;

/**
 * A way to run a command on a host. Lockstep runs one small agent on each, and does the rest
 * through that agent's standard input and output: shipping files, starting ranks, and ending them.
 * So your own launcher can be one line:
 *
 * <pre>{@code
 * Launcher kubectl = (pod, command) ->
 *     Stream.concat(Stream.of("kubectl", "exec", "-i", pod, "--"), command.stream()).toList();
 * }</pre>
 */
@FunctionalInterface
public interface Launcher {
  /**
   * The local command that runs {@code command} on {@code host}, with its standard streams passed
   * through unchanged, and its words kept apart. The host needs {@code sh} and Java 17.
   */
  List<String> command(String host, List<String> command);

  /**
   * The system's {@code ssh}, which must need no password. This host itself is reached without it.
   */
  static Launcher ssh(String... options) {
    return new BuiltInLauncher(new Ssh("ssh", List.of(options)));
  }

  /** The {@code mpirun} on the path, whether that of Open MPI, MPICH or Intel MPI. */
  static Launcher mpi(String... options) {
    return new BuiltInLauncher(new Mpi("mpirun", List.of(options)));
  }
}
