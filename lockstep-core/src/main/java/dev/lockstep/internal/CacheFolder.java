package dev.lockstep.internal;

import java.nio.file.Path;
import java.util.Map;

/** Where a host keeps what can be made again. Uses the JDK alone. */
public final class CacheFolder {
  private CacheFolder() {}

  public static Path of(Map<String, String> variables) {
    String own = variables.getOrDefault("LOCKSTEP_CACHE", "");
    String shared = variables.getOrDefault("XDG_CACHE_HOME", "");
    if (!own.isEmpty()) {
      return Path.of(own);
    }
    return (shared.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(shared))
        .resolve("lockstep");
  }
}
