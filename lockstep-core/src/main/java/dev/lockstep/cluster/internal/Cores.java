package dev.lockstep.cluster.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Counts the cores that this process may really use. */
public final class Cores {
  private Cores() {}

  /** The fewer of those in its affinity mask and those that its cgroups' quotas pay for. */
  public static int usable() {
    return usable(Runtime.getRuntime().availableProcessors(), Path.of("/"));
  }

  /** For a rank with {@code affinity} CPUs of its own, and a quota that it shares with others. */
  public static int usable(int affinity, int ranks) {
    return Math.max(1, Math.min(affinity, usable(Integer.MAX_VALUE, Path.of("/")) / ranks));
  }

  /** False only where the kernel lists the instructions, and none for bf16 is among them. */
  public static boolean haveBf16() {
    return haveBf16(read(Path.of("/proc/cpuinfo")));
  }

  static boolean haveBf16(String cpuInfo) {
    return cpuInfo.isEmpty()
        || Pattern.compile("\\b(avx512_|amx_)?bf16\\b").matcher(cpuInfo).find();
  }

  /** The JVM reads quotas too, but rounds them up, and older ones miss them on newer kernels. */
  static int usable(int affinity, Path root) {
    double cores = affinity;
    for (String line : read(root.resolve("proc/self/cgroup")).lines().toList()) {
      String[] fields = line.split(":", 3);
      if (fields.length == 3
          && (fields[1].isEmpty() || List.of(fields[1].split(",", -1)).contains("cpu"))) {
        Path mount = root.resolve("sys/fs/cgroup").resolve(fields[1].isEmpty() ? "" : "cpu");
        // A limit on any ancestor applies; in a container, only the mount's root may be visible.
        Path group = mount.resolve(fields[2].replaceFirst("^/", "")).normalize();
        for (; group != null && group.startsWith(mount); group = group.getParent()) {
          cores = Math.min(cores, quota(group));
        }
      }
    }
    return (int) Math.max(1, Math.round(cores));
  }

  private static double quota(Path group) {
    String both = read(group.resolve("cpu.max"));
    if (both.isEmpty()) {
      both =
          read(group.resolve("cpu.cfs_quota_us")) + " " + read(group.resolve("cpu.cfs_period_us"));
    }
    Matcher limit = Pattern.compile("(\\d+) ([1-9]\\d*)").matcher(both);
    return limit.matches()
        ? Double.parseDouble(limit.group(1)) / Double.parseDouble(limit.group(2))
        : Double.POSITIVE_INFINITY;
  }

  /** A file of the kernel's; empty if there is none. */
  static String read(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException e) {
      return "";
    }
  }
}
