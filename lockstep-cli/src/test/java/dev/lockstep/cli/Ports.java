package dev.lockstep.cli;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Ports for tests that must name them in advance. They lie below those that the system gives to
 * connections.
 */
final class Ports {
  private static final AtomicInteger NEXT =
      new AtomicInteger(10_000 + (int) (ProcessHandle.current().pid() % 40) * 100);

  private Ports() {}

  static int free() {
    int port = NEXT.getAndIncrement();
    try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return port;
    } catch (IOException taken) {
      return free();
    }
  }
}
