package dev.lockstep.services.internal.data;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.services.internal.rpc.Listening;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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

  private final Path path;
  private final int dispatchers;
  private final Duration timeout;

  /** A worker that is lost is only dropped from the list, so there is no failure to hear of. */
  private final Membership workers = new Membership(failure -> {});

  private final Map<Membership.Peer, Integer> dispatcherOf = new HashMap<>();
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
  private final Dispatcher dispatcher = new Dispatcher(this::workersOf);
  private final Endpoint endpoint;
  private final ServiceFile file;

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
    String uneven = " cannot be divided evenly among " + dispatchers + " dispatchers";
    Require.positive("the number of dispatchers", dispatchers);
    Require.that(expected % dispatchers == 0, Spelling.count(expected, "worker") + uneven);
    // Only a stale file of ours is replaced: any other is refused as damaged.
    Optional<ServiceFile.Found> live = running(path);
    if (live.isPresent()) {
      live.get().registry().close();
      throw new BadInputException(
          path + " belongs to a data service that is running. To add workers to it, give --join.");
    }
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
    Optional<ServiceFile.Found> live = running(path);
    if (live.isPresent()) {
      try (Caller registry = live.get().registry()) {
        registry.call(STOP, new byte[0]);
      }
    }
    return live.isPresent();
  }

  private static Optional<ServiceFile.Found> running(Path path) {
    return ServiceFile.read(path).flatMap(file -> file.reach(path));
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
    Membership.Peer worker =
        Membership.Peer.unconnected(0, address, timeout, Membership.Policy.DROP);
    boolean leaves = in.flag();
    if (!leaves) {
      hear(worker);
      leaves = stopsWithin(HELD);
    }
    if (leaves) {
      workers.remove(worker);
    }
    return new Packet().put(leaves).bytes();
  }

  /** A new worker goes to the dispatcher that has the fewest. */
  private synchronized void hear(Membership.Peer worker) {
    dispatcherOf.keySet().retainAll(alive());
    if (dispatcherOf.containsKey(worker)) {
      workers.heard(worker);
    } else {
      Comparator<Integer> byLoad =
          Comparator.comparing(each -> Collections.frequency(dispatcherOf.values(), each));
      dispatcherOf.put(worker, IntStream.range(0, dispatchers).boxed().min(byLoad).orElseThrow());
      workers.admit(worker);
    }
  }

  /** A dispatcher that has lost all its own borrows the others'. */
  private synchronized List<String> workersOf(int index) {
    List<Membership.Peer> all = alive();
    List<Membership.Peer> own =
        all.stream().filter(each -> Objects.equals(dispatcherOf.get(each), index)).toList();
    return (own.isEmpty() ? all : own).stream().map(Membership.Peer::name).toList();
  }

  private List<Membership.Peer> alive() {
    workers.check();
    return workers.view().peers();
  }
}
