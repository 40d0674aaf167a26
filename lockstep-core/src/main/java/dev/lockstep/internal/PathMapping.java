package dev.lockstep.internal;

import java.nio.file.Path;

/**
 * Where the launcher's absolute paths, and its home folder, lie on a host that it has sent a job
 * to.
 */
public final class PathMapping {
  private static volatile String root = "";
  private static volatile String home = "";

  private PathMapping() {}

  /** For a rank, before its program runs. {@code mirror} is empty on the launcher's own host. */
  public static void use(String mirror, String launchersHome) {
    root = mirror;
    home = launchersHome;
  }

  /** The launcher's home folder, by its name on the launcher's host. */
  public static String home() {
    return root.isEmpty() ? System.getProperty("user.home") : home;
  }

  /** The absolute path that the launcher's host has for one of this host's. */
  public static Path onLauncher(Path path) {
    Path whole = path.toAbsolutePath();
    return !root.isEmpty() && whole.startsWith(root)
        ? Path.of("/").resolve(Path.of(root).relativize(whole))
        : whole;
  }

  /** Where a path of the launcher's is on this host. */
  public static Path of(Path path) {
    return root.isEmpty()
        ? path
        : (path.startsWith(root) ? path : Path.of(root + path)).normalize();
  }
}
