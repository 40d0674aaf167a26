package dev.lockstep.services.internal.data;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Endpoint;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What a data service writes for those that want to reach it.
 *
 * @param addresses of its registry, which has them all
 * @param timeout how long a process may stay silent
 */
public record ServiceFile(
    int dispatchers,
    int workersPerDispatcher,
    ServiceFile.Side side,
    List<RendezvousPoint.At> addresses,
    Token key,
    Duration timeout) {
  private static final int MOST_BYTES = 1 << 20;
  private static final Duration RETRY = Duration.ofMillis(100);

  /** Where dispatchers run. */
  public enum Side {
    COMPUTE,
    TRAINING
  }

  /** A registry that has answered. */
  record Found(ServiceFile file, RendezvousPoint.At address, Caller registry) {}

  /** Empty if it does not exist. */
  public static Optional<ServiceFile> read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return Optional.of(parse(new String(in.readNBytes(MOST_BYTES), UTF_8), file));
    } catch (NoSuchFileException absent) {
      return Optional.empty();
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  public static ServiceFile parse(String text, Path file) {
    String damaged = file + " is damaged, or no data service's file";
    Setting root;
    try {
      root = Setting.root(Json.parse(text.replace("\ufeff", "")), key -> damaged);
    } catch (IllegalArgumentException e) {
      // The parser's message might quote the key.
      throw new BadInputException(damaged + ": it is not JSON");
    }
    Setting addresses = root.get("addresses").require();
    List<String> listed = addresses.texts();
    Require.that(!listed.isEmpty(), damaged + ": it has no addresses");
    return new ServiceFile(
        root.get("dispatchers").count(1),
        root.get("workers_per_dispatcher").count(0),
        root.get("dispatcher_side").require().choice(Side.class, Side.COMPUTE),
        addresses.checked(() -> listed.stream().map(RendezvousPoint.At::parse).toList()),
        Token.of(root.get("key").text(), damaged + ": its key"),
        Duration.ofSeconds(root.get("timeout").count(1)));
  }

  /**
   * Waits for a file whose service answers. One whose service does not is stale, and may yet be
   * replaced.
   */
  static Found await(Supplier<Optional<ServiceFile>> read, Path file, Duration timeout) {
    for (long start = RunningTime.now(); ; Daemons.pause(RETRY)) {
      Optional<ServiceFile> present = read.get();
      Optional<Found> found = present.flatMap(each -> each.reach(file));
      if (found.isPresent()) {
        return found.get();
      } else if (RunningTime.hasPassed(timeout, start) || Thread.currentThread().isInterrupted()) {
        String why =
            present.map(each -> each.whyStale(file)).orElse("no data service has written " + file);
        throw new LockstepException("after " + Durations.spell(timeout) + ", " + why);
      }
    }
  }

  private String whyStale(Path file) {
    String advice = ". If the service runs on another host, start it with --advertise INTERFACE.";
    boolean local = addresses.get(0).host().equals(Endpoint.LOOPBACK);
    return file
        + " is still stale: no data service answers at "
        + addresses
        + (local ? advice : "");
  }

  /** Empty if no address answers. */
  Optional<Found> reach(Path file) {
    for (RendezvousPoint.At address : addresses) {
      Caller registry = new Caller("the data service at " + address, address, key, timeout);
      try {
        registry.call(Registry.HELLO, new byte[0]);
        return Optional.of(new Found(this, address, registry));
      } catch (Caller.Unreachable e) {
        registry.close();
      } catch (BadInputException e) {
        registry.close();
        throw new BadInputException(
            "the data service at " + address + " refused the key in " + file, e);
      }
    }
    return Optional.empty();
  }

  public ServiceFile withKey(Token other) {
    return new ServiceFile(dispatchers, workersPerDispatcher, side, addresses, other, timeout);
  }

  public String text() {
    ObjectNode json =
        Json.object()
            .put("dispatchers", dispatchers)
            .put("workers_per_dispatcher", workersPerDispatcher)
            .put("dispatcher_side", Setting.spell(side));
    addresses.stream().map(RendezvousPoint.At::toString).forEach(json.putArray("addresses")::add);
    return json.put("key", key.secret()).put("timeout", timeout.toSeconds()).toPrettyString()
        + "\n";
  }
}
