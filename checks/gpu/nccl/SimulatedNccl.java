import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/** The agent that puts this folder's classes in the place of the binding's own of the same names. */
public final class SimulatedNccl implements ClassFileTransformer {
  public static void premain(String arguments, Instrumentation instrumentation) {
    instrumentation.addTransformer(new SimulatedNccl());
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (!String.valueOf(name).startsWith("org/bytedeco/pytorch/") || !name.contains("nccl")) {
      return bytes;
    }
    try (InputStream simulated = getClass().getResourceAsStream("/simulated/" + name + ".class")) {
      return simulated == null ? bytes : simulated.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
