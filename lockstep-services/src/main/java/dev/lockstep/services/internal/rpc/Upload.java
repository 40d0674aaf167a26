package dev.lockstep.services.internal.rpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.RunningTime;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.arrow.flight.impl.Flight;
import org.jspecify.annotations.Nullable;

/**
 * Bodies that are served in their order, and of which the next travels while one is served:
 * Flight's {@code DoPut}, with an answer to each. One thread uses it.
 */
public final class Upload {
  private static final int MOST_UNANSWERED = 3;
  private static final long POLL_MILLIS = 250;

  private final ClientCall<Flight.FlightData, Flight.PutResult> call;
  private final String name;
  private final Duration deadline;
  private final Function<StatusRuntimeException, LockstepException> explain;

  /** The transport may read a body until it has been answered. */
  private final Deque<ByteBuffer> unanswered = new ArrayDeque<>();

  private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();
  private volatile @Nullable Status end;

  Upload(
      ClientCall<Flight.FlightData, Flight.PutResult> call,
      String name,
      Duration deadline,
      Function<StatusRuntimeException, LockstepException> explain) {
    this.call = call;
    this.name = name;
    this.deadline = deadline;
    this.explain = explain;
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onMessage(Flight.PutResult refusal) {
            answers.add(refusal.getAppMetadata().toStringUtf8());
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            end = status;
            answers.add("");
          }
        },
        new Metadata());
    call.request(Integer.MAX_VALUE);
  }

  /** Takes over a heap buffer, and sends what lies before its position. */
  @SuppressWarnings("ByteBufferBackingArray") // It wraps a whole array.
  public void send(ByteBuffer body) {
    unanswered.add(body);
    ByteString bytes = UnsafeByteOperations.unsafeWrap(body.array(), 0, body.position());
    call.sendMessage(Flight.FlightData.newBuilder().setAppMetadata(bytes).build());
  }

  /** Gives back a body that has been served, if there is one. With too many under way, it waits. */
  public Optional<ByteBuffer> reclaim() {
    return unanswered.size() >= MOST_UNANSWERED || (!unanswered.isEmpty() && !answers.isEmpty())
        ? Optional.of(awaitOldest())
        : Optional.empty();
  }

  public void awaitAll() {
    while (!unanswered.isEmpty()) {
      awaitOldest();
    }
  }

  private ByteBuffer awaitOldest() {
    try {
      String refusal = null;
      for (long start = RunningTime.now();
          refusal == null && end == null && !RunningTime.hasPassed(deadline, start); ) {
        refusal = answers.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
      }
      Status status = end;
      if (refusal == null || status != null) {
        Status late = Status.DEADLINE_EXCEEDED.withDescription("for " + Durations.spell(deadline));
        throw explain.apply((status != null ? status : late).asRuntimeException());
      }
      ByteBuffer body = unanswered.remove();
      if (!refusal.isEmpty()) {
        throw new BadInputException(name + ": " + refusal);
      }
      return body;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while waiting for " + name, e);
    }
  }
}
