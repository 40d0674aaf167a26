package dev.lockstep.serving.internal.http;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.protocol.Body;
import dev.lockstep.serving.internal.protocol.Protocol;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Scheduler;

/** Sends every response without blocking, and counts it. */
final class Responder {
  static final String JSON_LENGTH = "Inference-Header-Content-Length";

  private static final Duration LINGER = Duration.ofSeconds(5);

  /** A request, with the label that it is counted under and the protocol that words its errors. */
  record Call(Request request, Response response, String endpoint, Protocol protocol) {}

  private final Counter requests;
  private final Histogram latency;
  private final Consumer<Notice> notes;
  private final AtomicLong nextReport = new AtomicLong(System.nanoTime());
  private volatile boolean draining;

  Responder(PrometheusRegistry registry, Consumer<Notice> notes) {
    this.notes = notes;
    requests =
        Counter.builder()
            .name("lockstep_requests_total")
            .help("Responses, by their HTTP status")
            .labelNames("endpoint", "code")
            .withoutExemplars()
            .register(registry);
    latency =
        Histogram.builder()
            .name("lockstep_request_duration_seconds")
            .help("From the first byte of a request until its response is ready")
            .labelNames("endpoint")
            .classicOnly()
            .classicUpperBounds(
                .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60)
            .withoutExemplars()
            .register(registry);
  }

  /** From now on, each response ends its connection, so that the client's next goes elsewhere. */
  void drain() {
    draining = true;
  }

  boolean isDraining() {
    return draining;
  }

  void send(Call call, int status, Body body, Callback sent) {
    requests.labelValues(call.endpoint(), Integer.toString(status)).inc();
    latency
        .labelValues(call.endpoint())
        .observe((System.nanoTime() - call.request().getBeginNanoTime()) / 1e9);
    call.response().setStatus(status);
    HttpFields.Mutable headers = call.response().getHeaders();
    headers.put(HttpHeader.CONTENT_TYPE, body.type());
    if (body.jsonBytes() >= 0) {
      headers.put(JSON_LENGTH, body.jsonBytes());
    }
    if (status == HttpStatus.TOO_MANY_REQUESTS_429
        || status == HttpStatus.SERVICE_UNAVAILABLE_503) {
      headers.put(HttpHeader.RETRY_AFTER, 1);
    } else if (status == HttpStatus.UNAUTHORIZED_401) {
      headers.put(HttpHeader.WWW_AUTHENTICATE, "Bearer");
    }
    if (draining) {
      headers.put(HttpFields.CONNECTION_CLOSE);
    }
    call.response().write(true, body.bytes(), sent);
  }

  void sendError(Call call, Throwable failure, Callback sent) {
    Refusal refusal =
        refusalFor(
            failure instanceof CompletionException && failure.getCause() != null
                ? failure.getCause()
                : failure);
    Body body = call.protocol().error(refusal.status, String.valueOf(refusal.getMessage()));
    Request request = call.request();
    if (Request.getContentBytesRead(request) >= request.getLength()
        && !request.getHeaders().contains(HttpHeader.TRANSFER_ENCODING)) {
      send(call, refusal.status, body, sent);
      return;
    }
    call.response().getHeaders().put(HttpFields.CONNECTION_CLOSE);
    Executor pool = request.getComponents().getExecutor();
    send(
        call,
        refusal.status,
        body,
        Callback.from(() -> pool.execute(() -> discardBody(request, sent)), sent::failed));
  }

  /** Closes the request's connection after this time, unless that is cancelled. */
  static Scheduler.Task closeAfter(Duration time, Request request) {
    EndPoint socket = request.getConnectionMetaData().getConnection().getEndPoint();
    return request.getComponents().getScheduler().schedule(socket::close, time);
  }

  /**
   * Many clients read only once they have sent all, and would see a reset in place of the error.
   */
  private static void discardBody(Request request, Callback done) {
    Scheduler.Task deadline = closeAfter(LINGER, request);
    Content.Source.consumeAll(
        request,
        Callback.from(
            () -> {
              deadline.cancel();
              done.succeeded();
            }));
  }

  /** The details of a failure that is not the client's go to the log, at most one a second. */
  private Refusal refusalFor(Throwable failure) {
    if (failure instanceof Refusal refusal) {
      return refusal;
    } else if (failure instanceof BadInputException) {
      return Refusal.badRequest(String.valueOf(failure.getMessage()));
    }
    long now = System.nanoTime();
    long due = nextReport.get();
    if (now - due >= 0 && nextReport.compareAndSet(due, now + TimeUnit.SECONDS.toNanos(1))) {
      notes.accept(
          Notice.ofLines(
              Notice.Level.WARNING,
              "a request failed: " + ExceptionUtils.getStackTrace(failure).strip()));
    }
    return new Refusal(
        HttpStatus.INTERNAL_SERVER_ERROR_500, "internal error; the server's log has the cause");
  }
}
