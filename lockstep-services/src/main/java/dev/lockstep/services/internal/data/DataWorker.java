package dev.lockstep.services.internal.data;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Token;
import dev.lockstep.nn.Buffer;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.services.internal.rpc.Listening;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;

/** A process that prepares batches, for as long as its service's registry says. */
public final class DataWorker {
  private static final Duration RETRY = Duration.ofMillis(100);

  private final Supplier<Optional<ServiceFile>> read;
  private final Path path;
  private final Variables variables;
  private final ClassLoader loader;
  private volatile boolean leaving;

  /** {@code loader} has the user's pipelines. */
  public DataWorker(
      Supplier<Optional<ServiceFile>> read, Path path, Variables variables, ClassLoader loader) {
    this.read = read;
    this.path = path;
    this.variables = variables;
    this.loader = loader;
  }

  /** Has {@link #run} return, though the service goes on. */
  public void leave() {
    leaving = true;
  }

  public void run() {
    Require.that(
        Buffer.class.getModule().isOpen("java.nio", DataWorker.class.getModule()),
        "a data worker's JVM needs --add-opens=java.base/java.nio=ALL-UNNAMED");
    ServiceFile.Found service = ServiceFile.await(read, path, variables.startTimeout());
    Listening listening = Listening.towards(service.address(), variables);
    Libtorch.load();
    Token key = service.file().key();
    Producer producer = new Producer(loader);
    try (Caller registry = service.registry();
        Endpoint endpoint =
            new Endpoint(listening.bound(), 0, key, producer, Libtorch::useOneThread)) {
      String address = listening.at(endpoint.port()).get(0).toString();
      Calls beats = registry.patient(service.file().timeout(), this::waitsToRetry);
      for (boolean exits = false; !exits && !Thread.currentThread().isInterrupted(); ) {
        exits = beats.call(Registry.BEAT, new Packet().put(address).put(leaving)).flag();
      }
    } catch (Caller.Unreachable e) {
      if (waitsToRetry()) {
        throw e;
      }
    }
  }

  /** False at once if this worker is on its way out, and so does not miss the registry. */
  private boolean waitsToRetry() {
    if (leaving) {
      return false;
    }
    Daemons.pause(RETRY);
    return !Thread.currentThread().isInterrupted();
  }
}
