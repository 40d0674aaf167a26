package dev.lockstep.serving.internal.http;

import dev.lockstep.internal.Spelling;
import dev.lockstep.serving.internal.batching.Batcher;
import dev.lockstep.serving.internal.batching.ModelWatcher;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedModel;
import dev.lockstep.serving.internal.protocol.Body;
import dev.lockstep.serving.internal.protocol.Protocol;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleSupplier;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Scheduler;
import org.jspecify.annotations.Nullable;

/** Takes each request for predictions from its body to its response, within the server's limits. */
final class Exchanges {
  /**
   * Up to so many bytes are decoded or encoded by the thread that is at hand, which others wait
   * for. More go to Jetty's pool.
   */
  private static final int FEW_BYTES = 16 << 10;

  /** What a body's cells may take for each of its bytes: short numbers in lists take the most. */
  private static final int DECODED_BYTES = 16;

  /** What one value of an answer may take besides its name, as a cell and in copies of its text. */
  private static final int ANSWER_BYTES = 160;

  /** All that a small request holds. While its client may still stall, it must hold far less. */
  private static final int SMALL_REQUEST_BYTES = 1 << 20;

  private final ServerLimits limits;
  private final ModelWatcher models;
  private final Batcher batcher;
  private final Responder responder;
  private final OpenConnections connections;
  private final MemoryBudget memory;
  private final Semaphore queue;
  private final AtomicInteger unfinished = new AtomicInteger();

  Exchanges(
      ServerLimits limits,
      ModelWatcher models,
      Batcher batcher,
      Responder responder,
      OpenConnections connections) {
    this.limits = limits;
    this.models = models;
    this.batcher = batcher;
    this.responder = responder;
    this.connections = connections;
    memory = new MemoryBudget(limits.memoryBytes());
    queue = new Semaphore(limits.queue());
  }

  void registerGauges(PrometheusRegistry registry) {
    gauge(
            "queued_requests",
            "Requests that wait for the model",
            () -> limits.queue() - queue.availablePermits())
        .register(registry);
    gauge("reserved_bytes", "Memory set aside for requests and answers", memory::used)
        .register(registry);
    gauge("connections", "Open connections", connections::count).register(registry);
  }

  /** Returns at once. With no {@code version}, any model may answer. */
  void start(Responder.Call call, @Nullable String version, Callback done) {
    new Exchange(call, version, done).start();
  }

  /** Whether every request that has begun has had its response. */
  boolean isIdle() {
    return unfinished.get() == 0;
  }

  private static GaugeWithCallback.Builder gauge(String name, String help, DoubleSupplier value) {
    return GaugeWithCallback.builder()
        .name("lockstep_" + name)
        .help(help)
        .callback(out -> out.call(value.getAsDouble()));
  }

  /** One request. Its steps run one after another, on whichever threads. */
  private final class Exchange {
    private final Responder.Call call;
    private final @Nullable String version;
    private final Request request;
    private final Connection connection;
    private final Callback done;
    private long reserved;
    private boolean queued;
    private @Nullable ServedModel model;

    Exchange(Responder.Call call, @Nullable String version, Callback done) {
      this.version = version;
      this.call = call;
      this.done = done;
      request = call.request();
      connection = request.getConnectionMetaData().getConnection();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The last step takes any failure.
    void start() {
      unfinished.incrementAndGet();
      // Time that the model takes is not the client's silence.
      request.addIdleTimeoutListener(timeout -> false);
      BodyReader.read(request, limits, bytes -> reserve(bytes, bytes <= FEW_BYTES))
          .thenCompose(this::admit)
          .thenCompose(this::answer)
          .whenComplete(this::respond);
    }

    private CompletableFuture<Protocol.Decoded> admit(ByteBuffer bytes) {
      queued = queue.tryAcquire();
      if (!queued) {
        throw new Refusal(
            HttpStatus.TOO_MANY_REQUESTS_429,
            "the queue is full, with " + Spelling.count(limits.queue(), "request") + "; try again");
      }
      connections.keep(connection);
      reserve((long) DECODED_BYTES * bytes.limit());
      Body body =
          new Body(
              Objects.requireNonNullElse(request.getHeaders().get(HttpHeader.CONTENT_TYPE), ""),
              bytes,
              jsonBytes());
      return CompletableFuture.supplyAsync(() -> decode(body), executorFor(bytes.limit()));
    }

    private Protocol.Decoded decode(Body body) {
      model = models.acquire();
      return call.protocol().decode(body, model.requireVersion(version));
    }

    private CompletableFuture<Body> answer(Protocol.Decoded decoded) {
      long values = decoded.query().answerValues();
      if (values > limits.answerValues()) {
        throw Refusal.tooLarge(
            "an answer may have at most "
                + Spelling.count(limits.answerValues(), "value")
                + "; send fewer rows");
      }
      reserve(reserved + values * ANSWER_BYTES);
      return batcher
          .submit(decoded.query())
          .thenApplyAsync(answered -> decoded.encode().get(), executorFor(values * ANSWER_BYTES));
    }

    private void respond(@Nullable Body answer, @Nullable Throwable failure) {
      if (model != null) {
        model.release();
        model = null;
      }
      if (queued) {
        queue.release();
      }
      connections.awaitClient(connection);
      int bytes = answer == null ? 0 : answer.bytes().limit();
      reserve(Math.min(reserved, bytes));
      // The idle timeout would let a client that reads a little at a time keep the answer for ever.
      Scheduler.Task deadline =
          bytes <= FEW_BYTES ? () -> false : Responder.closeAfter(limits.deadline(), request);
      Callback sent = Callback.from(() -> end(deadline), done);
      if (answer != null) {
        responder.send(call, HttpStatus.OK_200, answer, sent);
      } else {
        responder.sendError(call, Objects.requireNonNull(failure), sent);
      }
    }

    private void end(Scheduler.Task deadline) {
      deadline.cancel();
      reserve(0);
      unfinished.decrementAndGet();
    }

    private void reserve(long bytes) {
      reserve(bytes, bytes <= SMALL_REQUEST_BYTES);
    }

    private void reserve(long bytes, boolean small) {
      memory.resize(reserved, bytes, small);
      reserved = bytes;
    }

    private int jsonBytes() {
      String given = request.getHeaders().get(Responder.JSON_LENGTH);
      if (given != null && !given.matches("[0-9]{1,9}")) {
        throw Refusal.badRequest(Responder.JSON_LENGTH + " must be a number of bytes");
      }
      return given == null ? -1 : Integer.parseInt(given);
    }

    private Executor executorFor(long bytes) {
      return bytes <= FEW_BYTES ? Runnable::run : request.getComponents().getExecutor();
    }
  }
}
