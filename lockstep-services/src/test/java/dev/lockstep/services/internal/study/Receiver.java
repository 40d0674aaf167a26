package dev.lockstep.services.internal.study;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Endpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** One rank's ingest, with no study around it. As a program, it is the benchmark's two sides. */
public final class Receiver implements AutoCloseable, Ingest.Leader {
  final Token token = Token.of("a-test's-token", "");
  final Samples buffer;
  final List<Long> closed = new CopyOnWriteArrayList<>();
  private final Endpoint endpoint;

  Receiver(int size, int capacity) {
    buffer = new Samples(Samples.Policy.FIFO, capacity, 0, 1);
    Space space =
        new Space(
            List.of(new Space.Range("a", 0, 4)),
            List.of(new Space.Field("u", size, 10, 2)),
            Integer.MAX_VALUE);
    Ingest ingest = new Ingest(space, new Routing(false, 1), 0, id -> buffer, this);
    endpoint = new Endpoint(Endpoint.LOOPBACK, 0, token, ingest, () -> {});
    ingest.greetWith(List.of(address()), Duration.ofMinutes(1));
  }

  /** {@code receive FILE VALUES} or {@code send FILE VALUES}. */
  public static void main(String[] arguments) throws IOException {
    Path file = Path.of(arguments[1]);
    int values = Integer.parseInt(arguments[2]);
    if (arguments[0].equals("send")) {
      Sender sender =
          new Sender(
              RendezvousPoint.At.parse(Files.readString(file)),
              Token.of("a-test's-token", ""),
              0,
              new double[1]);
      Map<String, float[]> fields = Map.of("u", new float[values]);
      AtomicInteger step = new AtomicInteger();
      dev.lockstep.services.programs.Rates.measure(
          () -> {
            sender.send(step.getAndIncrement(), fields);
            return (long) Float.BYTES * values;
          });
      System.exit(0);
    }
    Receiver receiver = new Receiver(values, 64);
    Disk.publish(file, draft -> Files.writeString(draft, receiver.address().toString()));
    while (true) {
      receiver.buffer.draw(receiver.buffer.await(32, Duration.ofSeconds(1)).available());
    }
  }

  RendezvousPoint.At address() {
    return new RendezvousPoint.At(Endpoint.LOOPBACK, endpoint.port());
  }

  @Override
  public void closed(long simulation) {
    closed.add(simulation);
  }

  @Override
  public byte[] call(String name, byte[] body) {
    throw new BadInputException(name);
  }

  @Override
  public void close() {
    buffer.end();
    endpoint.close();
  }
}
