package dev.lockstep.cluster.internal;

import com.sun.jna.NativeLibrary;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Reads and narrows the CPUs that this process runs on. Off Linux it knows none, and does nothing.
 */
public final class Affinity {
  private static final Path SELF = Path.of("/proc/self");

  private Affinity() {}

  public static List<Integer> allowed() {
    return Cores.read(SELF.resolve("status"))
        .lines()
        .filter(line -> line.startsWith("Cpus_allowed_list:"))
        .findFirst()
        .map(Topology::parse)
        .orElse(List.of());
  }

  /**
   * Pins every thread to this rank's part of the CPUs, which {@code ranks} processes all have now.
   */
  public static void takeShare(int index, int ranks) {
    List<Integer> allowed = allowed();
    if (ranks < 2 || ranks > allowed.size()) {
      return;
    }
    BitSet own = new BitSet();
    Topology.of(allowed, Path.of("/")).share(index, ranks).forEach(own::set);
    long[] mask = own.toLongArray();
    var setAffinity = NativeLibrary.getProcess().getFunction("sched_setaffinity");
    // The call takes one thread. Those that start meanwhile are caught by the next pass.
    Set<String> pinned = new HashSet<>();
    for (boolean found = true; found; ) {
      found = false;
      for (String thread :
          Objects.requireNonNullElse(SELF.resolve("task").toFile().list(), new String[0])) {
        if (pinned.add(thread)) {
          found = true;
          setAffinity.invokeInt(
              new Object[] {Integer.parseInt(thread), (long) mask.length * Long.BYTES, mask});
        }
      }
    }
  }
}
