package dev.lockstep.comm.internal.transport;

import dev.lockstep.LockstepException;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.time.Duration;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.javacpp.chrono.Milliseconds;
import org.bytedeco.pytorch.IntOptional;
import org.bytedeco.pytorch.PrefixStore;
import org.bytedeco.pytorch.StringVector;
import org.bytedeco.pytorch.TCPStore;
import org.bytedeco.pytorch.TCPStoreOptions;

/** libtorch's key-value store over TCP, as a server or a client. */
public final class Store implements AutoCloseable {
  private final TCPStore store;

  /** Serves on the descriptor {@code listening}, or connects if that is -1. */
  public Store(String host, int port, int listening, Duration deadline) {
    Libtorch.loadGloo();
    try (PointerScope scope = new PointerScope()) {
      TCPStoreOptions options = new TCPStoreOptions();
      options.port((short) port).waitWorkers(false).timeout(new Milliseconds(deadline.toMillis()));
      if (listening >= 0) {
        options.isServer(true).masterListenFd(new IntOptional(listening));
      }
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

  /** A view for one group to own. C++ and Java must never both own a store, hence the clones. */
  public synchronized org.bytedeco.pytorch.Store under(String prefix) {
    try (org.bytedeco.pytorch.Store client = store.clone();
        PrefixStore view = new PrefixStore(prefix, client)) {
      return view.clone();
    }
  }

  @Override
  public void close() {
    store.deallocate();
  }
}
