package dev.lockstep.services.internal.rpc;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.arrow.flight.CallStatus;
import org.apache.arrow.flight.FlightProducer;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.auth2.CallHeaderAuthenticator;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** A Flight server that answers only callers with the token. */
public final class Endpoint implements AutoCloseable {
  /** The largest message, in either direction. */
  public static final int MOST_BYTES = 256 << 20;

  public static final String LOOPBACK = "127.0.0.1";
  public static final String EVERYWHERE = "0.0.0.0";

  static final String AUTHORIZATION = "authorization";

  /** With gRPC's own, a message of megabytes waits for several acknowledgements. */
  static final int WINDOW_BYTES = 16 << 20;

  /**
   * gRPC logs each refused or broken call with its stack, and the caller is told anyway. A logger
   * lives only while it is held.
   */
  private static final java.util.logging.Logger GRPC =
      java.util.logging.Logger.getLogger("io.grpc");

  private final ExecutorService threads;
  private final BufferAllocator allocator = allocator();
  private final FlightServer server;

  /** Port 0 takes a free one. {@code prepare} runs first on each thread that serves calls. */
  public Endpoint(String host, int port, Token token, FlightProducer producer, Runnable prepare) {
    ThreadFactory named = Daemons.named("service");
    threads =
        Executors.newCachedThreadPool(
            work ->
                named.newThread(
                    () -> {
                      prepare.run();
                      work.run();
                    }));
    Consumer<NettyServerBuilder> tuning = builder -> builder.flowControlWindow(WINDOW_BYTES);
    CallHeaderAuthenticator guard =
        headers -> {
          if (!token.isIn(headers.get(AUTHORIZATION))) {
            throw CallStatus.UNAUTHENTICATED
                .withDescription("the token is not this job's")
                .toRuntimeException();
          }
          return () -> "";
        };
    server =
        FlightServer.builder(allocator, Location.forGrpcInsecure(host, port), producer)
            .executor(threads)
            .headerAuthenticator(guard)
            .maxInboundMessageSize(MOST_BYTES)
            .transportHint("grpc.builderConsumer", tuning)
            .build();
    try {
      server.start();
    } catch (IOException e) {
      threads.shutdown();
      throw new LockstepException(
          "cannot listen on port "
              + port
              + ": "
              + Objects.requireNonNullElse(e.getCause(), e).getMessage(),
          e);
    }
  }

  public int port() {
    return server.getPort();
  }

  /** Calls that are under way get a moment to finish. */
  @Override
  public void close() {
    server.shutdown();
    try {
      if (!server.awaitTermination(1, TimeUnit.SECONDS)) {
        threads.shutdownNow();
        server.close();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      threads.shutdownNow();
    }
  }

  static BufferAllocator allocator() {
    GRPC.setLevel(java.util.logging.Level.OFF);
    return new RootAllocator();
  }
}
