package dev.lockstep.tensor.internal.loading;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The destructor of OpenBLAS unmaps its buffers, and so crashes a process that exits during a
 * product. It can be skipped only with those of all other libraries, which may have data to write.
 * So that is done only if a thread may still be multiplying.
 */
public final class ExitGuard {
  private static volatile boolean installed;

  private ExitGuard() {}

  static void install() {
    installed = true;
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(ExitGuard::beforeExit));
    } catch (IllegalStateException exiting) {
      beforeExit();
    }
  }

  /** Call before {@link Runtime#halt}, which runs no shutdown hooks. */
  public static void beforeExit() {
    if (installed) {
      Map<Thread, StackTraceElement[]> others = Thread.getAllStackTraces();
      others.remove(Thread.currentThread());
      if (others.values().stream().flatMap(Arrays::stream).anyMatch(ExitGuard::mayMultiply)) {
        Glibc.skipDestructorsAtExit();
      }
    }
  }

  /** Of a virtual thread, only the continuation on its carrier can be seen. */
  private static boolean mayMultiply(StackTraceElement frame) {
    return Stream.of("dev.lockstep.", "org.bytedeco.pytorch.", "jdk.internal.vm.Continuation")
        .anyMatch(frame.getClassName()::startsWith);
  }
}
