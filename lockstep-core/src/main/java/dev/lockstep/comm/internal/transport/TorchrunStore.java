package dev.lockstep.comm.internal.transport;

import dev.lockstep.LockstepException;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.time.Duration;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.javacpp.chrono.Milliseconds;
import org.bytedeco.pytorch.StringVector;
import org.bytedeco.pytorch.TCPStore;
import org.bytedeco.pytorch.TCPStoreOptions;

/** A client of the key-value store that torchrun's agent serves. */
public final class TorchrunStore implements AutoCloseable {
  private final TCPStore store;

  public TorchrunStore(String host, int port, Duration deadline) {
    Libtorch.loadGloo();
    try (PointerScope scope = new PointerScope()) {
      TCPStoreOptions options = new TCPStoreOptions();
      options.port((short) port).waitWorkers(false).timeout(new Milliseconds(deadline.toMillis()));
      store = new TCPStore(host, options).retainReference();
    } catch (RuntimeException e) {
      throw new LockstepException(
          "cannot reach the store at " + host + ":" + port + ": " + Gloo.firstLine(e), e);
    }
  }

  /** Empty if the key is not set. */
  public String get(String key) {
    try (PointerScope scope = new PointerScope()) {
      return store.check(new StringVector(key)) ? store.get_to_str(key) : "";
    }
  }

  public void set(String key, String value) {
    store.set(key, value);
  }

  @Override
  public void close() {
    store.deallocate();
  }
}
