package dev.lockstep.services.internal.rpc;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Token;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** A Flight server that answers only callers with the token. */
public final class Endpoint implements AutoCloseable {
  /** The largest message, in either direction. */
  public static final int MOST_BYTES = 256 << 20;

  public static final String LOOPBACK = "127.0.0.1";
  public static final String EVERYWHERE = "0.0.0.0";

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
  private final Server server;

  /** Port 0 takes a free one. {@code prepare} runs first on each thread that serves calls. */
  public Endpoint(String host, int port, Token token, Actions producer, Runnable prepare) {
    ThreadFactory named = Daemons.named("service");
    threads =
        Executors.newCachedThreadPool(
            work ->
                named.newThread(
                    () -> {
                      prepare.run();
                      work.run();
                    }));
    ServerServiceDefinition flight =
        FlightGrpcUtils.createFlightService(allocator, producer, null, threads).bindService();
    ServerServiceDefinition.Builder service =
        ServerServiceDefinition.builder(flight.getServiceDescriptor().getName())
            .addMethod(FlightWire.served(FlightWire.ACTION), producer::listenToAction)
            .addMethod(FlightWire.served(FlightWire.PUT), producer::listenToPut);
    flight.getMethods().stream()
        .filter(method -> "DoGet".equals(method.getMethodDescriptor().getBareMethodName()))
        .forEach(service::addMethod);
    Authentication.Guard guard = new Authentication.Guard(token);
    server =
        NettyServerBuilder.forAddress(new InetSocketAddress(host, port))
            .executor(threads)
            .flowControlWindow(WINDOW_BYTES)
            .maxInboundMessageSize(MOST_BYTES)
            .addService(service.build())
            .handshakeTimeout(10, TimeUnit.SECONDS)
            .addTransportFilter(guard)
            .intercept(guard)
            .build();
    try {
      server.start();
    } catch (IOException e) {
      threads.shutdown();
      String why = Objects.requireNonNullElse(e.getCause(), e).getMessage();
      throw new LockstepException("cannot listen on port " + port + ": " + why, e);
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
        server.shutdownNow();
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
