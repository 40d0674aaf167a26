package dev.lockstep.internal;

import com.sun.management.OperatingSystemMXBean;
import dev.lockstep.BadInputException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.Supplier;

/** Refuses what this machine's memory cannot hold, before any of it is taken. */
public final class Memory {
  /** No JVM runs libtorch in less, and asking for the total takes time. */
  private static final double SURELY_THERE = 256 << 20;

  private Memory() {}

  /**
   * Counts swap, and a container's limit.
   *
   * @param subject what needs the bytes, as the start of a sentence
   */
  public static void require(double bytes, Supplier<String> subject) {
    require(bytes, subject, "");
  }

  /** {@code advice} ends the error. */
  public static void require(double bytes, Supplier<String> subject, String advice) {
    if (!fits(bytes)) {
      String sizes = gigabytes(bytes) + " of memory, and this machine has " + gigabytes(total());
      throw new BadInputException(subject.get() + " needs at least " + sizes + advice);
    }
  }

  public static boolean fits(double bytes) {
    return bytes <= SURELY_THERE || bytes <= total();
  }

  private static double total() {
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    return (double) system.getTotalMemorySize() + system.getTotalSwapSpaceSize();
  }

  public static String gigabytes(double bytes) {
    return String.format(Locale.ROOT, "%,.1f GB", bytes / 1e9);
  }

  /** The elements of a shape. Their count may not fit a long. */
  public static double elements(long... shape) {
    return Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * b);
  }
}
