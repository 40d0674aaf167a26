package dev.lockstep.tensor.internal.loading;

import dev.lockstep.LockstepException;
import java.io.IOException;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;
import org.bytedeco.javacpp.Loader;

/**
 * Loads Hugging Face's tokenizers out of DJL's jar, through JavaCPP's cache. It needs no libtorch.
 */
public final class TokenizersNatives {
  private static boolean loaded;

  private TokenizersNatives() {}

  /** {@code binding} is the class that declares the library's functions. */
  public static synchronized void load(Class<?> binding) {
    if (loaded) {
      return;
    }
    try {
      Libtorch.extractOnce("-tokenizers", () -> link(binding, Loader.getPlatform()));
    } catch (IOException | LinkageError e) {
      throw new LockstepException("cannot load the tokenizers library (" + e + ")", e);
    }
    loaded = true;
  }

  private static void link(Class<?> binding, String platform) throws IOException {
    String folder =
        platform.replace("macosx", "osx").replace("windows", "win").replace("arm64", "aarch64");
    List<String> files = new ArrayList<>();
    if (platform.startsWith("windows")) {
      files.addAll(List.of("libwinpthread-1.dll", "libgcc_s_seh-1.dll", "libstdc++-6.dll"));
    }
    files.add(System.mapLibraryName("tokenizers"));
    for (String name : files) {
      URL resource = binding.getResource("/native/lib/" + folder + "/cpu/" + name);
      if (resource == null) {
        throw new LockstepException(
            "text encoders do not run on "
                + platform
                + ", which has no build of Hugging Face's tokenizers");
      }
      System.load(Loader.cacheResource(resource).getPath());
    }
  }
}
