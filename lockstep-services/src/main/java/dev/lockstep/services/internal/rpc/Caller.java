package dev.lockstep.services.internal.rpc;

import static com.google.protobuf.UnsafeByteOperations.unsafeWrap;
import static io.grpc.CallOptions.DEFAULT;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.apache.arrow.flight.CallOption;
import org.apache.arrow.flight.CallOptions;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.flight.grpc.StatusUtils;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.slf4j.LoggerFactory;

/** A connection to an {@link Endpoint}. It is made on first use, and again after it breaks. */
public final class Caller implements Calls, AutoCloseable {
  /** No answer came. The call may or may not have been carried out. */
  public static final class Unreachable extends LockstepException {
    Unreachable(String message, Throwable cause) {
      super(message, cause);
    }
  }

  private static final MethodDescriptor<Flight.Action, byte[]> ACTION = FlightWire.called();

  private final String name;
  private final Duration deadline;
  private final Authentication.Prover prover;
  private final ManagedChannel channel;
  private final FlightClient client;

  /** {@code name} says who is there, in errors. {@code deadline} is each call's. */
  public Caller(String name, RendezvousPoint.At address, Token token, Duration deadline) {
    this.name = name;
    this.deadline = deadline;
    BufferAllocator allocator = Endpoint.allocator();
    NettyChannelBuilder builder =
        NettyChannelBuilder.forAddress(address.host(), address.port())
            .usePlaintext()
            .proxyDetector(target -> null)
            .disableRetry()
            .directExecutor()
            .flowControlWindow(Endpoint.WINDOW_BYTES)
            .maxInboundMessageSize(Endpoint.MOST_BYTES);
    prover = new Authentication.Prover(token);
    channel = builder.intercept(prover).build();
    client = FlightGrpcUtils.createFlightClient(allocator, channel);
  }

  @Override
  public byte[] call(String call, byte[] body) {
    return prover.proving(() -> attempt(call, body));
  }

  private byte[] attempt(String call, byte[] body) {
    try {
      Flight.Action action =
          Flight.Action.newBuilder().setType(call).setBody(unsafeWrap(body)).build();
      Deadline end = Deadline.after(deadline.toMillis(), TimeUnit.MILLISECONDS);
      return ClientCalls.blockingUnaryCall(channel, ACTION, DEFAULT.withDeadline(end), action);
    } catch (StatusRuntimeException e) {
      throw explain(StatusUtils.fromGrpcRuntimeException(e));
    }
  }

  /** It lasts until this caller is closed. */
  public Upload upload() {
    // A stream cannot be sent again, so the challenge is fetched before it.
    call(Authentication.NO_ACTION, new byte[0]);
    return new Upload(
        channel.newCall(FlightWire.PUT, DEFAULT),
        name,
        deadline,
        e -> explain(StatusUtils.fromGrpcRuntimeException(e)));
  }

  /** Gets a stream of one record batch, which lives while {@code read} runs. */
  public <T> T get(byte[] ticket, Function<VectorSchemaRoot, T> read) {
    return prover.proving(() -> attempt(ticket, read));
  }

  private <T> T attempt(byte[] ticket, Function<VectorSchemaRoot, T> read) {
    CallOption timeout = CallOptions.timeout(deadline.toMillis(), TimeUnit.MILLISECONDS);
    FlightStream stream = client.getStream(new Ticket(ticket), timeout);
    try {
      stream.next();
      T result = read.apply(stream.getRoot());
      stream.next();
      return result;
    } catch (FlightRuntimeException e) {
      throw explain(e);
    } catch (RuntimeException e) {
      throw e.getCause() instanceof InterruptedException
          ? new LockstepException("interrupted while waiting for " + name, e)
          : e;
    } finally {
      release(stream);
    }
  }

  /**
   * Calls that are tried again while they get no answer, for so long. Between attempts, {@code
   * goOn} pauses.
   */
  public Calls patient(Duration patience, BooleanSupplier goOn) {
    return (call, body) -> {
      for (long start = RunningTime.now(); ; ) {
        try {
          return call(call, body);
        } catch (Unreachable e) {
          if (!goOn.getAsBoolean() || RunningTime.hasPassed(patience, start)) {
            throw new Unreachable("for " + Durations.spell(patience) + ", " + e.getMessage(), e);
          }
        }
      }
    };
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }

  @Override
  public String toString() {
    return name;
  }

  private static void release(FlightStream stream) {
    try {
      stream.close();
    } catch (Exception e) {
      LoggerFactory.getLogger(Caller.class).debug("a stream that failed also fails to close", e);
    }
  }

  private LockstepException explain(FlightRuntimeException e) {
    String reason = e.status().description();
    return switch (e.status().code()) {
      case UNAUTHENTICATED ->
          new BadInputException(name + " refused this process's token: it is not that job's", e);
      case INVALID_ARGUMENT -> new BadInputException(name + ": " + reason, e);
      case RESOURCE_EXHAUSTED -> {
        String limit = (Endpoint.MOST_BYTES >> 20) + " MiB";
        yield new BadInputException(
            "a message to or from " + name + " is over the limit of " + limit, e);
      }
      case UNAVAILABLE, TIMED_OUT, CANCELLED -> {
        // gRPC would wait ever longer between attempts.
        channel.resetConnectBackoff();
        String why = e.getCause() == null ? reason : e.getCause().getMessage();
        yield new Unreachable(name + " does not answer (" + why + ")", e);
      }
      default -> new LockstepException(name + ": " + reason);
    };
  }
}
