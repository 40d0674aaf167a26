package dev.lockstep.tensor.internal.loading;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The calls that we make to Linux's C library. */
final class Glibc {
  static final int RTLD_LAZY_GLOBAL = 0x101;
  private static final int MADV_DONTNEED = 4;
  private static final int RTLD_NOLOAD = 0x4;
  private static final int M_TRIM_THRESHOLD = -1;
  private static final int M_TOP_PAD = -2;
  private static final int M_MMAP_THRESHOLD = -3;
  private static final int MADV_HUGEPAGE = 14;
  private static final long HUGE_PAGE_BYTES = 2 << 20;

  private Glibc() {}

  static @Nullable String version() {
    try {
      return function("gnu_get_libc_version").invokeString(new Object[0], false);
    } catch (UnsatisfiedLinkError e) {
      return null;
    }
  }

  /**
   * Makes malloc keep the memory that a step frees. The next step asks for the same sizes, and
   * would otherwise fault every page in again.
   */
  static void keepFreedMemory() {
    Function mallopt = function("mallopt");
    mallopt.invokeInt(new Object[] {M_MMAP_THRESHOLD, 1 << 30});
    mallopt.invokeInt(new Object[] {M_TRIM_THRESHOLD, 1 << 30});
    // A thread's arena is a chain of 64 MiB heaps; an empty one is unmapped unless it is padding.
    mallopt.invokeInt(new Object[] {M_TOP_PAD, 64 << 20});
  }

  /** For the whole huge pages within this memory. A kernel that has none refuses, to no harm. */
  static void adviseHugePages(long address, long bytes) {
    long start = (address + HUGE_PAGE_BYTES - 1) & -HUGE_PAGE_BYTES;
    long end = (address + bytes) & -HUGE_PAGE_BYTES;
    function("madvise").invokeInt(new Object[] {start, end - start, MADV_HUGEPAGE});
  }

  /** Gives back the pages that {@link #keepFreedMemory} has kept. */
  static void releaseFreedMemory() {
    function("malloc_trim").invokeInt(new Object[] {0L});
  }

  /**
   * Has the process end, with its status, before the destructors of the libraries that are loaded
   * by now. The JVM's own shutdown comes first, as ever.
   */
  static void skipDestructorsAtExit() {
    function("on_exit").invokeInt(new Object[] {function("_exit"), Pointer.NULL});
    // The handlers run last first, and C's streams would otherwise be flushed after them all.
    function("__cxa_atexit")
        .invokeInt(new Object[] {function("fflush"), Pointer.NULL, Pointer.NULL});
  }

  /**
   * Unmaps a loaded library's symbols and code until they are next read. Nothing writes to those
   * two mappings, so the file has all that they hold.
   */
  static void releasePagesOf(String library) {
    Pattern unwritten =
        Pattern.compile("(\\w+)-(\\w+) (?:r-xp|r--p 0+) .*/" + Pattern.quote(library));
    try (Stream<String> mappings =
        Files.lines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1)) {
      for (Matcher range : mappings.map(unwritten::matcher).filter(Matcher::matches).toList()) {
        long start = Long.parseLong(range.group(1), 16);
        function("madvise")
            .invokeInt(
                new Object[] {start, Long.parseLong(range.group(2), 16) - start, MADV_DONTNEED});
      }
    } catch (IOException e) {
      // They stay, and the system takes them when it is short of memory.
    }
  }

  /** Offers the symbols of a library that is loaded to all others. */
  static void makeGlobal(String library) {
    if (function("dlopen").invokePointer(new Object[] {library, RTLD_LAZY_GLOBAL | RTLD_NOLOAD})
        == null) {
      throw new UnsatisfiedLinkError(library + " is not loaded");
    }
  }

  private static Function function(String name) {
    return NativeLibrary.getProcess().getFunction(name);
  }
}
