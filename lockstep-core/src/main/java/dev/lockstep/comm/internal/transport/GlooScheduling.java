package dev.lockstep.comm.internal.transport;

import com.sun.jna.NativeLibrary;

/**
 * Gloo's network thread spins while another thread holds a connection's lock. If it has just taken
 * that thread's core, it spins for a whole time slice, which is many times a small all-reduce.
 */
final class GlooScheduling {
  private static final int SCHED_BATCH = 3;

  private GlooScheduling() {}

  /** From now on this thread, and those that it starts, do not displace another when they wake. */
  static void stopPreempting() {
    NativeLibrary.getProcess()
        .getFunction("sched_setscheduler")
        .invokeInt(new Object[] {0, SCHED_BATCH, new int[] {0}});
  }
}
