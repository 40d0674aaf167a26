package dev.lockstep.tensor.internal.loading;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.util.List;
import org.bytedeco.javacpp.Loader;

/** The OpenBLAS that libtorch was linked with. For Linux, once libtorch is loaded. */
final class OpenBlas {
  private static final List<String> CLEAN_UPS = List.of("blas_shutdown", "gotoblas_dynamic_quit");

  private OpenBlas() {}

  static Function function(String name) {
    return NativeLibrary.getInstance("libopenblas.so.0").getFunction(name);
  }

  /**
   * Its destructor unmaps its buffers, so a JVM that exits during a product would crash. The
   * binding loads two copies of the library, and either's destructor cleans up the one in use.
   */
  static void skipCleanUpAtExit() {
    Pointer harmless = Glibc.function("getpid");
    for (String path : Loader.getLoadedLibraries().values()) {
      if (path.matches(".*/libopenblas[^/]*")) {
        CLEAN_UPS.forEach(name -> Import.find(path, name).ifPresent(call -> call.bind(harmless)));
      }
    }
  }
}
