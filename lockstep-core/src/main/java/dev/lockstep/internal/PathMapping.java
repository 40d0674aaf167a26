package dev.lockstep.internal;

import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/**
 * Where the launcher's absolute paths, and its home folder, lie on a host that it has sent a job
 * to.
 */
public final class PathMapping {
  private static final String ROOT = "LOCKSTEP_LOCAL_MIRROR";
  private static final String HOME = "LOCKSTEP_LOCAL_MIRROR_HOME";

  private PathMapping() {}

  /** For the launcher: the variables of a rank whose mirror is in the folder {@code root}. */
  public static Map<String, String> variables(String root) {
    return Map.of(ROOT, root, HOME, home());
  }

  /** The launcher's home folder, by its name on the launcher's host. */
  public static String home() {
    return Objects.requireNonNullElse(System.getenv(HOME), System.getProperty("user.home"));
  }

  /** Where a path of the launcher's is on this host. */
  public static Path of(Path path) {
    String root = System.getenv(ROOT);
    return root == null ? path : (path.startsWith(root) ? path : Path.of(root + path)).normalize();
  }
}
