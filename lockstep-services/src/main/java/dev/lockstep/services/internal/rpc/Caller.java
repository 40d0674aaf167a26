package dev.lockstep.services.internal.rpc;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Meeting;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import java.time.Duration;
import java.util.Iterator;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.flight.Action;
import org.apache.arrow.flight.CallOption;
import org.apache.arrow.flight.CallOptions;
import org.apache.arrow.flight.FlightCallHeaders;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.HeaderCallOption;
import org.apache.arrow.flight.Result;
import org.apache.arrow.memory.BufferAllocator;

/** A connection to an {@link Endpoint}. It is made on first use, and again after it breaks. */
public final class Caller implements Calls, AutoCloseable {
  /** No answer came. The call may or may not have been carried out. */
  public static final class Unreachable extends LockstepException {
    Unreachable(String message, Throwable cause) {
      super(message, cause);
    }
  }

  private final String name;
  private final Duration deadline;
  private final ManagedChannel channel;
  private final FlightClient client;
  private final CallOption credentials;

  /** {@code name} says who is there, in errors. {@code deadline} is each call's. */
  public Caller(String name, Meeting.At address, Token token, Duration deadline) {
    this.name = name;
    this.deadline = deadline;
    BufferAllocator allocator = Endpoint.allocator();
    channel =
        NettyChannelBuilder.forAddress(address.host(), address.port())
            .usePlaintext()
            .proxyDetector(target -> null)
            .disableRetry()
            .directExecutor()
            .flowControlWindow(Endpoint.WINDOW_BYTES)
            .maxInboundMessageSize(Endpoint.MOST_BYTES)
            .build();
    client = FlightGrpcUtils.createFlightClient(allocator, channel);
    FlightCallHeaders headers = new FlightCallHeaders();
    headers.insert(Endpoint.AUTHORIZATION, token.header());
    credentials = new HeaderCallOption(headers);
  }

  @Override
  public byte[] call(String call, byte[] body) {
    try {
      Iterator<Result> results =
          client.doAction(
              new Action(call, body),
              credentials,
              CallOptions.timeout(deadline.toMillis(), TimeUnit.MILLISECONDS));
      byte[] answer = results.next().getBody();
      results.forEachRemaining(none -> {});
      return answer;
    } catch (FlightRuntimeException e) {
      throw explain(e);
    }
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }

  @Override
  public String toString() {
    return name;
  }

  private LockstepException explain(FlightRuntimeException e) {
    String reason = e.status().description();
    return switch (e.status().code()) {
      case UNAUTHENTICATED ->
          new BadInputException(name + " refused this process's token: it is not that job's", e);
      case INVALID_ARGUMENT -> new BadInputException(name + ": " + reason, e);
      case RESOURCE_EXHAUSTED ->
          new BadInputException(
              "a message to or from "
                  + name
                  + " is over the limit of "
                  + (Endpoint.MOST_BYTES >> 20)
                  + " MiB",
              e);
      case UNAVAILABLE, TIMED_OUT, CANCELLED -> {
        // gRPC would wait ever longer between attempts.
        channel.resetConnectBackoff();
        yield new Unreachable(
            name
                + " does not answer ("
                + (e.getCause() == null ? reason : e.getCause().getMessage())
                + ")",
            e);
      }
      default -> new LockstepException(name + ": " + reason);
    };
  }
}
