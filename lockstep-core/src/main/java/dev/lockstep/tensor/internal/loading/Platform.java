package dev.lockstep.tensor.internal.loading;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Says whether libtorch's binaries can run on a machine, before the loader fails obscurely. */
final class Platform {
  private static final List<String> SUPPORTED =
      List.of("linux-x86_64", "macosx-arm64", "macosx-x86_64", "windows-x86_64");
  private static final Pattern VERSION = Pattern.compile("(\\d+)\\.(\\d+).*");

  private Platform() {}

  /**
   * The sentence to refuse with, if any.
   *
   * @param name JavaCPP's name of the platform
   * @param glibc glibc's version, or null where there is no glibc
   */
  static Optional<String> refusal(
      String name, Supplier<@Nullable String> glibc, boolean hasNatives) {
    if (!SUPPORTED.contains(name)) {
      String reason = "libtorch is built only for " + String.join(", ", SUPPORTED);
      return Optional.of("Lockstep cannot run on " + name + ", because " + reason + ".");
    }
    if (name.startsWith("linux")) {
      String version = glibc.get();
      if (version == null || isTooOld(version)) {
        return Optional.of(
            "Lockstep needs glibc 2.35 or newer (Ubuntu 22.04, Debian 12, RHEL 10), but this system has "
                + (version == null ? "another C library" : "glibc " + version)
                + ".");
      }
    }
    String missing = "libtorch for " + name + " is not on the class path: ";
    String advice =
        "add org.bytedeco's pytorch, openblas and javacpp with the classifier " + name + ".";
    return hasNatives ? Optional.empty() : Optional.of(missing + advice);
  }

  private static boolean isTooOld(String glibc) {
    Matcher version = VERSION.matcher(glibc);
    return version.matches()
        && Integer.parseInt(version.group(1)) * 1000 + Integer.parseInt(version.group(2)) < 2035;
  }
}
