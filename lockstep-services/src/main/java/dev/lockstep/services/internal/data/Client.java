package dev.lockstep.services.internal.data;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.services.internal.rpc.Listening;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** One rank's connection: its dispatcher, and the workers that this gives it. */
public final class Client implements AutoCloseable {
  private static final Duration RETRY = Duration.ofMillis(50);

  private final Pool pool;
  private final String job;
  private final Duration timeout;
  private final List<Runnable> closing = new ArrayList<>();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private final AtomicInteger datasets = new AtomicInteger();

  /** The first, which has the shared streams. */
  private final Calls first;

  /** All ranks call it. */
  public Client(Path path, Group ranks, Duration startTimeout) {
    ServiceFile.Found service =
        ranks.interruptibly(
            () -> ServiceFile.await(() -> ServiceFile.read(path), path, startTimeout));
    ServiceFile file = service.file();
    timeout = file.timeout();
    pool = new Pool(file.key(), startTimeout);
    closing.addAll(List.of(service.registry()::close, pool::close));
    try {
      if (file.dispatchers() != 1 && file.dispatchers() != ranks.size()) {
        throw CollectiveError.ofInput(
            "the data service has %s dispatchers, and the job has %s. It needs one for all, or one for each."
                .formatted(file.dispatchers(), Spelling.count(ranks.size(), "rank")));
      }
      byte[] id = UUID.randomUUID().toString().getBytes(UTF_8);
      job = new String(ranks.fromFirst("the data service", id), UTF_8);
      int own = file.dispatchers() == 1 ? 0 : ranks.rank();
      List<RendezvousPoint.At> addresses =
          file.side() == ServiceFile.Side.COMPUTE
              ? Collections.nCopies(file.dispatchers(), service.address())
              : host(service, ranks);

      first = dispatcher(0, addresses.get(0), file.key());
      Calls mine = own == 0 ? first : dispatcher(own, addresses.get(own), file.key());
      pool.update(workersFrom(mine, own));
      Daemons.start("dispatcher", () -> follow(mine, own));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** One stream for all readers, which they read {@code inTurns} or first come first served. */
  public Dataset sharedRows(String factory, Map<String, ?> settings, boolean inTurns) {
    String name = job + "/" + datasets.getAndIncrement();
    return new SharedRows(rows(factory, settings), first, name, inTurns, new ConcurrentHashMap<>());
  }

  public Dataset rows(String factory, Map<String, ?> settings) {
    try {
      String json = Json.MAPPER.writeValueAsString(new TreeMap<>(settings));
      return RemoteRows.describe(pool, new DatasetSpec(job, factory, json, List.of()));
    } catch (JsonProcessingException e) {
      throw new BadInputException(
          "a pipeline's settings must be what JSON can hold: " + e.getOriginalMessage(), e);
    }
  }

  @Override
  public void close() {
    closed.complete(true);
    closing.forEach(Runnable::run);
  }

  /** Starts this rank's dispatcher, if it has one. Returns the addresses of all. */
  private List<RendezvousPoint.At> host(ServiceFile.Found service, Group ranks) {
    String address = "";
    if (ranks.rank() < service.file().dispatchers()) {
      Calls registry = patient(service.registry());
      Listening listening = Listening.among(ranks);
      Actions calls = Actions.of(new Dispatcher(index -> workersFrom(registry, index)));
      Endpoint endpoint = new Endpoint(listening.bound(), 0, service.file().key(), calls, () -> {});
      closing.add(endpoint::close);
      address = listening.at(endpoint.port()).get(0).toString();
    }
    return ranks.gather("the dispatchers", address.getBytes(UTF_8)).stream()
        .limit(service.file().dispatchers())
        .map(bytes -> RendezvousPoint.At.parse(new String(bytes, UTF_8)))
        .toList();
  }

  private static List<String> workersFrom(Calls source, int index) {
    return source.call(Registry.WORKERS, new Packet().put(index)).texts();
  }

  private void follow(Calls dispatcher, int index) {
    try {
      while (!Daemons.endsWithin(closed, Registry.HELD)) {
        pool.update(workersFrom(dispatcher, index));
      }
    } catch (LockstepException e) {
      pool.fail(e);
    }
  }

  private Calls dispatcher(int index, RendezvousPoint.At address, Token key) {
    Caller caller = new Caller("dispatcher " + index + " at " + address, address, key, timeout);
    closing.add(caller::close);
    return patient(caller);
  }

  private Calls patient(Caller caller) {
    return caller.patient(
        timeout,
        () -> !Daemons.endsWithin(closed, RETRY) && !Thread.currentThread().isInterrupted());
  }
}
