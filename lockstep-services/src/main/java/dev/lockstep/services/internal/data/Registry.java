package dev.lockstep.services.internal.data;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.services.internal.rpc.Listening;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * A data service's first process. It writes the file, keeps the list of workers, and holds the
 * compute side's dispatchers.
 */
public final class Registry implements AutoCloseable {
  static final String HELLO = "hello";
  static final String BEAT = "beat";
  static final String WORKERS = "workers";
  private static final String STOP = "stop";

  /** How long a call that waits for something is held, before it is answered with "not yet". */
  static final Duration HELD = Duration.ofMillis(250);

  private record Member(int dispatcher, long heardAt) {}

  private final Path path;
  private final int dispatchers;
  private final Duration timeout;
  private final Map<String, Member> workers = new LinkedHashMap<>();
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
  private final Dispatcher dispatcher = new Dispatcher(this::workersOf);
  private final Endpoint endpoint;
  private final ServiceFile file;

  /** For a service whose {@code expected} workers are all being started on this host. */
  public Registry(
      Path path, int expected, int dispatchers, ServiceFile.Side side, Variables variables) {
    this(path, expected, true, dispatchers, side, Token.random(), variables);
  }

  /**
   * {@code expected} is how many workers are being started, and {@code here} if all on this host.
   */
  public Registry(
      Path path,
      int expected,
      boolean here,
      int dispatchers,
      ServiceFile.Side side,
      Token key,
      Variables variables) {
    Require.that(
        expected % Require.positive("the number of dispatchers", dispatchers) == 0,
        Spelling.count(expected, "worker")
            + " cannot be divided evenly among "
            + dispatchers
            + " dispatchers");
    // Only a stale file of ours is replaced: any other is refused as damaged.
    ServiceFile.read(path)
        .flatMap(earlier -> earlier.reach(path))
        .ifPresent(
            live -> {
              live.registry().close();
              throw new BadInputException(
                  path
                      + " belongs to a data service that is running. To add workers to it, give --join.");
            });
    this.path = path;
    this.dispatchers = dispatchers;
    timeout = variables.heartbeatTimeout();

    Listening listening = here ? Listening.forThisHost(variables) : Listening.forAnyHost(variables);
    endpoint = new Endpoint(listening.bound(), 0, key, Actions.of(this::answer), () -> {});
    file =
        new ServiceFile(
            dispatchers, expected / dispatchers, side, listening.at(endpoint.port()), key, timeout);
    try {
      Token.publish(path, file.text());
    } catch (LockstepException e) {
      endpoint.close();
      throw e;
    }
  }

  public static boolean stop(Path path) {
    Optional<ServiceFile.Found> found =
        ServiceFile.read(path).flatMap(present -> present.reach(path));
    found.ifPresent(
        live -> {
          try (Caller registry = live.registry()) {
            registry.call(STOP, new byte[0]);
          }
        });
    return found.isPresent();
  }

  public ServiceFile file() {
    return file;
  }

  public void stop() {
    stopped.complete(true);
  }

  public boolean stopsWithin(Duration time) {
    return Daemons.endsWithin(stopped, time);
  }

  /** Tells the workers first. */
  @Override
  public void close() {
    stop();
    Disk.deleteFolder(path);
    while (!alive().isEmpty() && !Thread.currentThread().isInterrupted()) {
      Daemons.pause(HELD.dividedBy(10));
    }
    endpoint.close();
  }

  private byte[] answer(String name, byte[] body) {
    return switch (name) {
      case HELLO -> new byte[0];
      case STOP -> {
        stop();
        yield new byte[0];
      }
      case BEAT -> beat(new Packet.Reader(body));
      default -> dispatcher.call(name, body);
    };
  }

  /** Answers whether the worker is to exit. */
  private byte[] beat(Packet.Reader in) {
    String address = RendezvousPoint.At.parse(in.text()).toString();
    boolean leaves = in.whole() == 1;
    if (!leaves) {
      hear(address);
      leaves = stopsWithin(HELD);
    }
    if (leaves) {
      forget(address);
    }
    return new Packet().put(leaves ? 1 : 0).bytes();
  }

  private synchronized void hear(String address) {
    Map<String, Member> known = alive();
    int place =
        known.containsKey(address)
            ? requireNonNull(known.get(address)).dispatcher()
            : IntStream.range(0, dispatchers)
                .boxed()
                .min(
                    Comparator.comparing(
                        each ->
                            known.values().stream()
                                .filter(member -> member.dispatcher() == each)
                                .count()))
                .orElseThrow();
    workers.put(address, new Member(place, RunningTime.now()));
  }

  private synchronized void forget(String address) {
    workers.remove(address);
  }

  /** A dispatcher that has lost all its own borrows the others'. */
  private List<String> workersOf(int index) {
    Map<String, Member> known = alive();
    List<String> own =
        known.entrySet().stream()
            .filter(each -> each.getValue().dispatcher() == index)
            .map(Map.Entry::getKey)
            .toList();
    return own.isEmpty() ? List.copyOf(known.keySet()) : own;
  }

  private synchronized Map<String, Member> alive() {
    workers.values().removeIf(member -> RunningTime.hasPassed(timeout, member.heardAt()));
    return new LinkedHashMap<>(workers);
  }
}
