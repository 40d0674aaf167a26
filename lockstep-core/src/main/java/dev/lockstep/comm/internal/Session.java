package dev.lockstep.comm.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Affinity;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.comm.internal.membership.ForeignLauncher;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.comm.internal.rendezvous.RendezvousClient;
import dev.lockstep.comm.internal.rendezvous.RendezvousDirectory;
import dev.lockstep.comm.internal.rendezvous.RendezvousResult;
import dev.lockstep.comm.internal.rendezvous.RendezvousServer;
import dev.lockstep.comm.internal.rendezvous.RendezvousTokens;
import dev.lockstep.comm.internal.transport.Gloo;
import dev.lockstep.comm.internal.transport.LocalTransport;
import dev.lockstep.comm.internal.transport.Store;
import dev.lockstep.comm.internal.transport.Transport;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What all groups of one rank share, from the meeting to the end: the detector, the store, the
 * cores.
 */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  /** The first start on a host unpacks libtorch, while heartbeats already show that it is alive. */
  private static final Duration CONNECTING = Duration.ofMinutes(10);

  private final List<Member> members;
  private final FailureDetector detector;
  private final Variables variables;
  private final Token secret;
  private final int cores;
  private final List<Gloo> transports = new CopyOnWriteArrayList<>();
  private @Nullable Store store;

  private Session(RendezvousResult rendezvous, int rank, Variables variables) {
    members = rendezvous.members();
    secret = rendezvous.secret();
    int restarts = members.stream().mapToInt(Member::restarts).max().orElseThrow();
    this.variables = variables.with(Variables.RESTARTS, Integer.toString(restarts));
    detector = new FailureDetector(members, rank, rendezvous.links(), variables.heartbeatTimeout());
    cores =
        isEmbedded()
            ? variables.count(Variables.EMBEDDED_CORES, 1)
            : takeCores(members, members.get(rank));
  }

  static Session open(Placement placement, Variables variables, Path folder) {
    String host =
        variables.has(Variables.HOST) ? variables.text(Variables.HOST) : Addresses.hostName();
    boolean alone = placement.size() == 1;
    String address =
        !alone && variables.has(Variables.ADVERTISE)
            ? variables.read(Variables.ADVERTISE, Addresses::choose).getHostAddress()
            : "";
    Member own =
        new Member(
            placement.rank(),
            host,
            address,
            ProcessHandle.current().pid(),
            Affinity.allowed(),
            variables.restarts());
    if (alone) {
      return new Session(
          new RendezvousResult(List.of(own), Map.of(), 0, -1, Token.random()), 0, variables);
    }
    Require.that(com.sun.jna.Platform.isLinux(), "jobs of several processes run on Linux only");
    LOG.debug("{}", placement);
    RendezvousResult rendezvous;
    try (RendezvousTokens tokens = new RendezvousTokens(placement, variables, folder);
        RendezvousDirectory directory =
            RendezvousDirectory.of(placement, variables.startTimeout())) {
      rendezvous =
          own.rank() == 0
              ? new RendezvousServer(placement, variables, tokens).receive(own, directory)
              : new RendezvousClient(placement, variables.startTimeout(), own, tokens)
                  .arrive(directory);
    }
    Session session = new Session(rendezvous, own.rank(), variables);
    session.start(rendezvous);
    return session;
  }

  public FailureDetector detector() {
    return detector;
  }

  public FailureDetector watch() {
    return detector;
  }

  public boolean isGuest() {
    return isEmbedded();
  }

  public Variables variables() {
    return variables;
  }

  /** A rank inside another program leaves its process's affinity and signals alone. */
  public boolean isEmbedded() {
    return variables.has(Variables.EMBEDDED_CORES);
  }

  /** How many cores are this rank's. */
  public int cores() {
    return cores;
  }

  /** The size of all that this rank has handed to Gloo. */
  public long bytesOffered() {
    return transports.stream().mapToLong(Gloo::bytesOffered).sum();
  }

  /** Names a host that has more ranks than CPUs. */
  public Optional<String> oversubscription() {
    return Member.byHost(members).stream()
        .flatMap(
            ranks -> {
              long cpus =
                  ranks.stream().flatMap(member -> member.cpus().stream()).distinct().count();
              return ranks.size() > cpus && cpus > 0
                  ? Stream.of(
                      ranks.get(0).host()
                          + " is oversubscribed: "
                          + ranks.size()
                          + " processes share "
                          + Spelling.count(cpus, "core"))
                  : Stream.empty();
            })
        .findFirst();
  }

  Token secret() {
    return secret;
  }

  Store store() {
    return requireNonNull(store);
  }

  List<Member> members() {
    return members;
  }

  /** All of {@code group} call it, with a name that no other group has had. */
  Transport connect(String name, List<Member> group) {
    if (group.size() == 1) {
      return new LocalTransport();
    }
    Gloo gloo =
        detector.await(
            Daemons.supply(
                "connect",
                () ->
                    new Gloo(
                        requireNonNull(store),
                        name,
                        group.indexOf(detector.own()),
                        group.size(),
                        detector,
                        variables.startTimeout())));
    transports.add(gloo);
    return gloo;
  }

  void release(Transport transport) {
    if (transport instanceof Gloo gloo && transports.remove(gloo)) {
      gloo.close();
    }
  }

  void close() {
    try {
      detector.leave();
    } finally {
      transports.forEach(this::release);
    }
    // After a failure a thread may still be connecting through the store, which then has to stay.
    if (store != null && !detector.hasFailed()) {
      store.close();
    }
  }

  private void start(RendezvousResult rendezvous) {
    detector.addAlarm(() -> transports.forEach(Gloo::abort));
    detector.start();
    ForeignLauncher.watchParent(variables, detector);
    try {
      store =
          detector.await(
              Daemons.supply(
                  "connect",
                  () ->
                      new Store(
                          members.get(0).address(),
                          rendezvous.storePort(),
                          rendezvous.storeSocket(),
                          CONNECTING)));
    } catch (RuntimeException e) {
      throw abandon(e);
    }
  }

  /** Ends a session that could not be set up. */
  LockstepException abandon(RuntimeException cause) {
    LockstepException first = detector.raise(cause);
    close();
    return first;
  }

  /** Ranks that a launcher has not bound divide the CPUs that they have in common. */
  private static int takeCores(List<Member> members, Member own) {
    List<Member> neighbours =
        members.stream().filter(member -> member.host().equals(own.host())).toList();
    List<Member> rivals =
        neighbours.stream().filter(member -> member.cpus().equals(own.cpus())).toList();
    if (neighbours.size() == 1) {
      return Cores.usable();
    }
    int before = own.cpus().size();
    if (rivals.stream().map(Member::pid).distinct().count() == rivals.size()) {
      Affinity.takeShare(rivals.indexOf(own), rivals.size());
    }
    int now = Affinity.allowed().size();
    return Cores.usable(
        Math.max(1, now < before ? now : before / rivals.size()), neighbours.size());
  }
}
