package dev.lockstep.serving.internal.http;

import dev.lockstep.internal.Spelling;
import dev.lockstep.serving.internal.batching.Refusal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.thread.Invocable;

/** Collects a request's body as it arrives, and holds no thread in between. */
final class BodyReader implements Invocable.Task {
  private final Request request;
  private final ServerLimits limits;
  private final LongConsumer reserve;
  private final CompletableFuture<ByteBuffer> outcome = new CompletableFuture<>();
  private byte[] bytes = {};
  private int size;

  private BodyReader(Request request, ServerLimits limits, LongConsumer reserve) {
    this.request = request;
    this.limits = limits;
    this.reserve = reserve;
  }

  /** {@code reserve} is told the size of each buffer before it is made, and may refuse. */
  static CompletableFuture<ByteBuffer> read(
      Request request, ServerLimits limits, LongConsumer reserve) {
    BodyReader reader = new BodyReader(request, limits, reserve);
    reader.run();
    return reader.outcome;
  }

  @Override
  public InvocationType getInvocationType() {
    return InvocationType.NON_BLOCKING;
  }

  @Override
  public void run() {
    try {
      requireWithinLimit(request.getLength());
      for (Content.Chunk chunk; (chunk = request.read()) != null; ) {
        if (append(chunk)) {
          outcome.complete(ByteBuffer.wrap(bytes, 0, size));
          return;
        }
      }
      request.demand(this);
    } catch (RuntimeException | Error e) {
      outcome.completeExceptionally(e);
    }
  }

  /** Whether it was the last. */
  private boolean append(Content.Chunk chunk) {
    try {
      boolean late = System.nanoTime() - request.getHeadersNanoTime() > limits.deadline().toNanos();
      if (late || chunk.getFailure() instanceof TimeoutException) {
        throw new Refusal(HttpStatus.REQUEST_TIMEOUT_408, "the body did not arrive in time");
      } else if (Content.Chunk.isFailure(chunk)) {
        throw Refusal.badRequest("the body was cut short, or its chunks are malformed");
      }
      int length = chunk.remaining();
      requireWithinLimit((long) size + length);
      if (size + length > bytes.length) {
        // It grows with what has come, since a Content-Length costs a client nothing to claim.
        long most = request.getLength() < 0 ? limits.bodyBytes() : request.getLength();
        int capacity = (int) Math.max(size + length, Math.min(most, 2L * bytes.length));
        reserve.accept(capacity);
        bytes = Arrays.copyOf(bytes, capacity);
      }
      size += chunk.get(bytes, size, length);
      return chunk.isLast();
    } finally {
      chunk.release();
    }
  }

  private void requireWithinLimit(long length) {
    if (length > limits.bodyBytes()) {
      throw Refusal.tooLarge(
          "a body may have at most " + Spelling.count(limits.bodyBytes(), "byte"));
    }
  }
}
