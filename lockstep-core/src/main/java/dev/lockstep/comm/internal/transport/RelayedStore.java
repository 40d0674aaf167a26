package dev.lockstep.comm.internal.transport;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.jna.NativeLibrary;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.ByteVector;
import org.bytedeco.pytorch.FileStore;
import org.bytedeco.pytorch.PrefixStore;
import org.bytedeco.pytorch.Store;
import org.bytedeco.pytorch.StringVector;

/**
 * The store in which Gloo and NCCL leave their addresses for each other. Each rank has its own, and
 * what is set in one reaches the others over the ranks' links. libtorch's store over TCP would open
 * a port that asks for no token, and wait for a name server at every connection.
 */
public final class RelayedStore implements AutoCloseable {
  /**
   * How often it looks for new keys: after any use, and otherwise, since NCCL sets its own late.
   */
  private static final Duration BRISK = Duration.ofMillis(2);

  private static final Duration IDLE = Duration.ofMillis(100);
  private static final Duration BRISK_FOR = Duration.ofSeconds(1);

  /**
   * A file with no name, for all of this process's stores, made when the first needs it. It is
   * never closed, since libtorch opens it again by this path whenever it frees a view.
   */
  private static final class MemoryFile {
    private static final int CLOSE_ON_EXEC = 1;
    static final String PATH =
        "/proc/self/fd/"
            + NativeLibrary.getProcess()
                .getFunction("memfd_create")
                .invokeInt(new Object[] {"lockstep-store", CLOSE_ON_EXEC});
  }

  private final FailureDetector ranks;
  private final String own = UUID.randomUUID().toString();
  private final BlockingQueue<JsonNode> incoming = new LinkedBlockingQueue<>();
  private final Set<String> known = new HashSet<>();
  private final Set<Integer> absent = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Boolean> complete = new CompletableFuture<>();
  private long usedAt;
  private volatile boolean closed;

  /** Call it before {@code ranks} starts. It loads nothing yet. */
  public RelayedStore(FailureDetector ranks, int size) {
    this.ranks = ranks;
    IntStream.range(0, size).forEach(absent::add);
    ranks.onBroadcast(this::hear);
  }

  /**
   * All ranks call it, and it completes once all have loaded libtorch. The first start on a host
   * unpacks that, while heartbeats already show that it is alive.
   */
  public CompletableFuture<Boolean> open() {
    return Daemons.run("store", Libtorch::loadGloo)
        .thenCompose(
            loaded -> {
              Daemons.start("store", this::relay);
              ObjectNode ready = Json.object().put("ready", ranks.own().rank());
              ranks.broadcast(ready);
              hear(ready);
              return complete;
            });
  }

  /** A view for one group to own. C++ and Java must never both own a store, hence the clones. */
  public Store under(String prefix) {
    // Wakes the relay.
    incoming.add(MissingNode.getInstance());
    try (FileStore file = new FileStore(MemoryFile.PATH, -1);
        Store copy = file.clone();
        PrefixStore view = new PrefixStore(own + "/" + prefix, copy)) {
      return view.clone();
    }
  }

  @Override
  public void close() {
    closed = true;
  }

  private void hear(JsonNode message) {
    if (!message.has("ready")) {
      incoming.add(message);
    } else if (absent.remove(message.path("ready").asInt()) && absent.isEmpty()) {
      complete.complete(true);
    }
  }

  private void relay() {
    try (FileStore file = new FileStore(MemoryFile.PATH, -1)) {
      while (!closed) {
        Duration pause = RunningTime.hasPassed(BRISK_FOR, usedAt) ? IDLE : BRISK;
        JsonNode entry = incoming.poll(pause.toMillis(), TimeUnit.MILLISECONDS);
        try (PointerScope scope = new PointerScope()) {
          for (; entry != null; entry = incoming.poll()) {
            usedAt = RunningTime.now();
            String key = entry.path("key").asText();
            if (!key.isEmpty() && known.add(key)) {
              file.set(own + key, new ByteVector(entry.path("value").binaryValue()));
            }
          }
          sendNew(file);
        }
      }
      known.forEach(key -> file.deleteKey(own + key));
    } catch (IOException | InterruptedException | RuntimeException e) {
      ranks.announce(e);
    }
  }

  private void sendNew(FileStore file) {
    StringVector keys = file.listKeys();
    for (long index = 0; index < keys.size(); index++) {
      String whole = keys.get(index).getString();
      int at = whole.indexOf(own);
      if (at >= 0 && known.add(whole.substring(at + own.length()))) {
        usedAt = RunningTime.now();
        ObjectNode entry = Json.object().put("key", whole.substring(at + own.length()));
        ranks.broadcast(entry.put("value", file.get(whole.substring(at)).get()));
      }
    }
  }
}
