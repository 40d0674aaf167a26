package dev.lockstep.launch.internal;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * What every rank runs.
 *
 * @param inputs files and folders that every host needs, beside the class path
 * @param outputs folders that rank 0 writes, and may read
 * @param arguments those of {@code main}, with paths as the rank's host spells them
 * @param resumes false if a restart would throw its training away
 */
public record Program(
    String mainClass,
    List<Path> classPath,
    List<String> jvmOptions,
    List<Path> inputs,
    List<Path> outputs,
    Function<Paths, List<String>> arguments,
    RankRoles roles,
    boolean resumes) {

  /**
   * What the ranks are, where they are not all alike.
   *
   * @param names by rank, or empty
   * @param expendable the ranks that the job outlives
   */
  public record RankRoles(List<String> names, Set<Integer> expendable) {
    public static final RankRoles ALIKE = new RankRoles(List.of(), Set.of());
  }

  public Program(
      String mainClass,
      List<Path> classPath,
      List<String> jvmOptions,
      List<Path> inputs,
      List<Path> outputs,
      Function<Paths, List<String>> arguments) {
    this(mainClass, classPath, jvmOptions, inputs, outputs, arguments, RankRoles.ALIKE, true);
  }

  public Program withoutCheckpoints() {
    return new Program(mainClass, classPath, jvmOptions, inputs, outputs, arguments, roles, false);
  }

  /** Translates the launcher's paths for one host. */
  public interface Paths {
    /** For a path that is, or lies under, one of the inputs or outputs. */
    String of(Path path);
  }
}
