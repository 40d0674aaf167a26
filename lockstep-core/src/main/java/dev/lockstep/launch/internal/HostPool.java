package dev.lockstep.launch.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Hosts;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The hosts that a job may use: those that it was given, less those lost, and those discovered. */
final class HostPool implements AutoCloseable {
  private static final Duration DISCOVERY_PERIOD = Duration.ofSeconds(3);
  private static final Duration TICK = Duration.ofMillis(100);

  /** A host that is ready, and how many ranks it takes. */
  record Allocation(FileTransfer files, int ranks) {
    AgentConnection agent() {
      return files.agent;
    }
  }

  private final Plan plan;
  private final Program program;
  private final Consumer<Notice> notes;
  private final Map<String, CompletableFuture<FileTransfer>> connections =
      new ConcurrentHashMap<>();
  private final Set<AgentConnection> opened = ConcurrentHashMap.newKeySet();
  private final Set<String> told = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

  /** In the order of their ranks: this host first, so that the run folder is here. */
  private volatile List<Hosts.Host> hosts = List.of();

  HostPool(Plan plan, Program program, Consumer<Notice> notes) {
    this.plan = plan;
    this.program = program;
    this.notes = notes;
  }

  /** Connects to every host, and gives it the program. */
  List<Allocation> start() {
    list(plan.discovery() == null ? List.of() : discover(plan.discovery()));
    connectMissing();
    awaitConnections();
    Path script = plan.discovery();
    if (script != null) {
      Daemons.start("discovery", () -> keepDiscovering(script));
    }
    return awaitEnough();
  }

  /** After a failure. A job that needs every host tries once to get a lost one back. */
  List<Allocation> regroup() {
    if (!plan.isElastic()) {
      connectMissing();
      awaitConnections();
    }
    return awaitEnough();
  }

  /** Whether discovery has made another arrangement possible, or necessary. */
  boolean hasChangedFrom(List<Allocation> allocations) {
    if (plan.discovery() == null
        || allocations.stream().anyMatch(allocation -> allocation.agent().isLost())) {
      return false;
    }
    List<Allocation> now = allocations();
    return !now.equals(allocations) && ranks(now) >= plan.leastRanks();
  }

  static int ranks(List<Allocation> allocations) {
    return allocations.stream().mapToInt(Allocation::ranks).sum();
  }

  @Override
  public void close() {
    closed.complete(true);
    opened.stream()
        .map(agent -> Daemons.run("close", agent::close))
        .toList()
        .forEach(CompletableFuture::join);
  }

  private void list(List<Hosts.Host> discovered) {
    Map<String, Hosts.Host> byName = new LinkedHashMap<>();
    Stream.concat(plan.hosts().stream(), discovered.stream())
        .forEach(host -> byName.put(host.name(), host));
    List<Hosts.Host> listed = List.copyOf(byName.values());
    List<Hosts.Host> used = plan.isElastic() ? listed : Hosts.fill(listed, plan.procs());
    // Hosts keep their order, and new ones come last.
    List<String> first =
        (hosts.isEmpty() && used.size() > 1
                ? used.stream().filter(host -> Addresses.isThisHost(host.bareName())).limit(1)
                : hosts.stream())
            .map(Hosts.Host::name)
            .toList();
    Comparator<Hosts.Host> byPlace =
        Comparator.comparing(
            host -> first.contains(host.name()) ? first.indexOf(host.name()) : first.size());
    hosts = used.stream().sorted(byPlace).toList();
  }

  private void connectMissing() {
    for (Hosts.Host host : hosts) {
      CompletableFuture<FileTransfer> known = connections.get(host.name());
      if (known == null || (known.isDone() && ready(host).isEmpty())) {
        connections.put(host.name(), Daemons.supply("connect", () -> connect(host)));
      }
    }
  }

  private FileTransfer connect(Hosts.Host host) {
    try {
      AgentConnection agent = AgentConnection.open(host, plan.shell(), plan.variables());
      opened.add(agent);
      try {
        if (closed.isDone()) {
          throw new LockstepException("the job has ended");
        }
        agent.greet(plan.variables());
        return new FileTransfer(agent, program, notes);
      } catch (RuntimeException e) {
        agent.close();
        opened.remove(agent);
        throw e;
      }
    } catch (LockstepException e) {
      if (plan.isElastic() && !closed.isDone() && told.add(host.name())) {
        warn("going on without " + host.name() + ": " + e.getMessage());
      }
      throw e;
    }
  }

  /** Each has a deadline of its own. Where all are needed, the first to fail ends the wait. */
  private void awaitConnections() {
    CompletableFuture<?> all =
        CompletableFuture.allOf(connections.values().toArray(CompletableFuture<?>[]::new));
    for (boolean waiting = true; waiting; ) {
      waiting = !Daemons.endsWithin(all, TICK);
      throwIfInterrupted();
      if (!plan.isElastic()) {
        connections.values().stream()
            .filter(CompletableFuture::isCompletedExceptionally)
            .forEach(Daemons::result);
      }
    }
  }

  private List<Allocation> awaitEnough() {
    int least = plan.isElastic() ? plan.leastRanks() : Hosts.ranks(hosts);
    long ticksLeft = plan.discovery() == null ? 0 : plan.variables().startTimeout().dividedBy(TICK);
    List<Allocation> allocations = allocations();
    for (; ranks(allocations) < least; allocations = allocations()) {
      if (ticksLeft-- <= 0) {
        String share = ranks(allocations) + " of the " + least + " processes that the job needs";
        throw new LockstepException("the hosts that answer can run " + share);
      }
      Daemons.pause(TICK);
      throwIfInterrupted();
    }
    return allocations;
  }

  /** What the hosts that are ready now can run. */
  List<Allocation> allocations() {
    Map<String, FileTransfer> alive = new HashMap<>();
    List<Hosts.Host> listed = hosts;
    listed.forEach(host -> ready(host).ifPresent(files -> alive.put(host.name(), files)));
    return Hosts.fill(
            listed.stream().filter(host -> alive.containsKey(host.name())).toList(), plan.procs())
        .stream()
        .map(host -> new Allocation(requireNonNull(alive.get(host.name())), host.slots()))
        .toList();
  }

  private Optional<FileTransfer> ready(Hosts.Host host) {
    return Optional.ofNullable(connections.get(host.name()))
        .filter(each -> each.isDone() && !each.isCompletedExceptionally())
        .map(CompletableFuture::join)
        .filter(files -> !files.agent.isLost());
  }

  private void keepDiscovering(Path script) {
    while (!Daemons.endsWithin(closed, DISCOVERY_PERIOD)) {
      try {
        list(discover(script));
        connectMissing();
      } catch (BadInputException e) {
        if (told.add(String.valueOf(e.getMessage()))) {
          warn(e.getMessage() + "; keeping the hosts that are known");
        }
      }
    }
  }

  private List<Hosts.Host> discover(Path script) {
    try {
      List<String> command = List.of(script.toAbsolutePath().toString());
      List<Hosts.Host> found = Hosts.parse(Shell.output(command, plan.variables().startTimeout()));
      List<Hosts.Host> unused = Hosts.fill(found, plan.procs());
      return found;
    } catch (BadInputException e) {
      throw new BadInputException("the discovery script failed: " + e.getMessage(), e);
    }
  }

  private void warn(String lines) {
    notes.accept(Notice.ofLines(Notice.Level.WARNING, lines));
  }

  private static void throwIfInterrupted() {
    if (Thread.currentThread().isInterrupted()) {
      throw new LockstepException("interrupted");
    }
  }
}
