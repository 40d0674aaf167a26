package dev.lockstep.internal;

import java.nio.file.Path;
import java.util.List;

/**
 * Where the launcher's absolute paths, and its home folder, lie on a host that it has sent a job
 * to.
 */
public final class PathMapping {
  private static final String ROOT = "lockstep.mirror";
  private static final String HOME = "lockstep.home";

  private PathMapping() {}

  /** For the launcher: the options of a JVM whose mirror is in the folder {@code root}. */
  public static List<String> jvmOptions(String root) {
    return List.of("-D" + ROOT + "=" + root, "-D" + HOME + "=" + home());
  }

  /** The launcher's home folder, by its name on the launcher's host. */
  public static String home() {
    return System.getProperty(HOME, System.getProperty("user.home"));
  }

  /** Where a path of the launcher's is on this host. */
  public static Path of(Path path) {
    String root = System.getProperty(ROOT, "");
    return root.isEmpty()
        ? path
        : (path.startsWith(root) ? path : Path.of(root + path)).normalize();
  }
}
