package dev.lockstep.services.programs;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.BatchStream;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.services.DataService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightProducer;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.UInt1Vector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** For benchmarks. It prints one rate, measured after a warm-up. */
public final class Rates {
  private static final Duration WARM_UP = Duration.ofSeconds(15);
  private static final Duration MEASURED = Duration.ofSeconds(5);

  private Rates() {}

  /**
   * {@code service FILE ROWS WIDTH WAIT_MS}, {@code serve PORT_FILE BYTES} or {@code get
   * PORT_FILE}.
   */
  public static void main(String[] arguments) throws Exception {
    Path file = Path.of(arguments[1]);
    switch (arguments[0]) {
      case "service" ->
          service(
              file,
              Integer.parseInt(arguments[2]),
              Integer.parseInt(arguments[3]),
              Integer.parseInt(arguments[4]));
      case "serve" -> serve(file, Integer.parseInt(arguments[2]));
      default -> get(file);
    }
    System.exit(0);
  }

  private static void service(Path file, int rows, int width, int wait) {
    try (DataService service = DataService.at(file).connect();
        BatchStream stream =
            BatchStream.of(
                service.dataset(
                    Ids.class, Map.of("rows", 1_000_000_000, "width", width, "wait_ms", wait)),
                BatchPlan.inOrder(1_000_000_000, rows),
                1)) {
      measure(() -> stream.next().rows());
    }
  }

  /** Bare Flight at its best: one endless stream of the same record batch, with no copy. */
  private static void serve(Path portFile, int bytes) throws Exception {
    BufferAllocator allocator = new RootAllocator();
    UInt1Vector column = new UInt1Vector("bytes", allocator);
    column.allocateNew(bytes);
    IntStream.range(0, bytes).forEach(i -> column.set(i, i));
    column.setValueCount(bytes);
    FlightProducer producer =
        new NoOpFlightProducer() {
          @Override
          public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
            org.apache.arrow.flight.BackpressureStrategy pressure =
                new org.apache.arrow.flight.BackpressureStrategy.CallbackBackpressureStrategy();
            pressure.register(listener);
            listener.setUseZeroCopy(true);
            listener.start(VectorSchemaRoot.of(column));
            Daemons.start(
                "sender",
                () -> {
                  while (pressure.waitForListener(0)
                      == org.apache.arrow.flight.BackpressureStrategy.WaitResult.READY) {
                    listener.putNext();
                  }
                });
          }
        };
    FlightServer server =
        FlightServer.builder(allocator, Location.forGrpcInsecure("127.0.0.1", 0), producer)
            .build()
            .start();
    Disk.publish(portFile, draft -> Files.writeString(draft, "" + server.getPort()));
    server.awaitTermination();
  }

  private static void get(Path portFile) throws IOException {
    FlightStream stream =
        FlightClient.builder(
                new RootAllocator(),
                Location.forGrpcInsecure("127.0.0.1", Integer.parseInt(Files.readString(portFile))))
            .build()
            .getStream(new Ticket(new byte[0]));
    measure(() -> stream.next() ? stream.getRoot().getRowCount() : 0);
  }

  public static void measure(LongSupplier work) {
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP.toNanos(); ) {
      var unused = work.getAsLong();
    }
    long units = 0;
    long start = System.nanoTime();
    while (System.nanoTime() - start < MEASURED.toNanos()) {
      units += work.getAsLong();
    }
    System.out.println("rate " + units * 1e9 / (System.nanoTime() - start));
  }
}
