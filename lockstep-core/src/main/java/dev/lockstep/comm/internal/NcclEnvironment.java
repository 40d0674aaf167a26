package dev.lockstep.comm.internal;

import static java.util.Objects.requireNonNull;

import com.sun.jna.NativeLibrary;
import dev.lockstep.LockstepException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The environment variables that libtorch and NCCL read, which all groups of a process share. */
public final class NcclEnvironment {
  private static final String INTERFACE = "NCCL_SOCKET_IFNAME";

  /**
   * These replace what the process came with, since torchrun sets the first to 1. libtorch's
   * watchdog would end the JVM over a failure that we report, after a minute's wait for a dump.
   */
  private static final Map<String, String> WATCHDOG =
      Map.of(
          "TORCH_NCCL_ASYNC_ERROR_HANDLING", "0",
          "TORCH_NCCL_RETHROW_CUDA_ERRORS", "0",
          "TORCH_NCCL_ENABLE_MONITORING", "0",
          "TORCH_NCCL_DUMP_ON_TIMEOUT", "0",
          "TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC", "250");

  private record Network(String name, boolean withinHost) {
    @Override
    public String toString() {
      return name + (withinHost ? " for one host" : " between hosts");
    }
  }

  /** NCCL picks its interface for the process's first group, and never reads the variable again. */
  private static @Nullable Network picked;

  private NcclEnvironment() {}

  /** Why this process's NCCL cannot serve these ranks, if it cannot. */
  public static synchronized Optional<String> obstacle(Group group) {
    if (picked == null || picked.equals(networkOf(group))) {
      return Optional.empty();
    }
    String tied = "an earlier run has tied the NCCL of " + group.detector().own() + " to " + picked;
    return Optional.of(tied + ", and this one needs " + networkOf(group));
  }

  /** Before each group is made. */
  static synchronized void prepare(Group group) {
    Optional<String> obstacle = obstacle(group);
    if (obstacle.isPresent()) {
      throw new LockstepException("cannot start NCCL: " + obstacle.get());
    }
    WATCHDOG.forEach(NcclEnvironment::set);
    if (picked == null && System.getenv(INTERFACE) == null) {
      picked = networkOf(group);
      set(INTERFACE, "=" + picked.name());
    }
  }

  private static Network networkOf(Group group) {
    if (group.localSize() == group.size()) {
      return new Network("lo", true);
    }
    String address = group.detector().own().address();
    try {
      NetworkInterface device = NetworkInterface.getByInetAddress(InetAddress.getByName(address));
      return new Network(requireNonNull(device).getName(), false);
    } catch (IOException e) {
      throw new LockstepException("cannot find the network interface of " + address, e);
    }
  }

  private static void set(String variable, String value) {
    NativeLibrary.getProcess().getFunction("setenv").invokeInt(new Object[] {variable, value, 1});
  }
}
