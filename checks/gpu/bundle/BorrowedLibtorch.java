import java.nio.file.Path;

/**
 * The agent that binds a JVM to the libtorch of a Python's PyTorch, where JavaCPP would unpack its
 * own. The versions may differ, so this is for tests only.
 */
public final class BorrowedLibtorch {
  /** {@code libraries} are paths with colons between them, in the order of loading. */
  public static void premain(String libraries) {
    // A launcher's agent inherits this one, but has no binding and needs none.
    if (ClassLoader.getSystemResource("org/bytedeco/pytorch/Tensor.class") == null) {
      return;
    }
    System.setProperty("org.bytedeco.javacpp.loadlibraries", "false");
    System.setProperty("org.bytedeco.javacpp.maxPhysicalBytes", "0");
    System.setProperty("org.bytedeco.javacpp.maxBytes", "0");
    for (String library : libraries.split(":")) {
      System.load(Path.of(library).toAbsolutePath().toString());
    }
  }
}
