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
import dev.lockstep.comm.internal.membership.RendezvousClient;
import dev.lockstep.comm.internal.membership.RendezvousDirectory;
import dev.lockstep.comm.internal.membership.RendezvousResult;
import dev.lockstep.comm.internal.membership.RendezvousServer;
import dev.lockstep.comm.internal.membership.RendezvousTokens;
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
 * What all groups of one rank share, from the meeting to the end: the watch, the store, the cores.
 */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  /** The first start on a host unpacks libtorch, while heartbeats already show that it is alive. */
  private static final Duration CONNECTING = Duration.ofMinutes(10);

  private final List<Member> members;
  private final FailureDetector watch;
  private final Variables variables;
  private final Token secret;
  private final int cores;
  private final List<Gloo> transports = new CopyOnWriteArrayList<>();
  private @Nullable Store store;

  private Session(RendezvousResult roster, int rank, Variables variables) {
    members = roster.members();
    secret = roster.secret();
    int restarts = members.stream().mapToInt(Member::restarts).max().orElseThrow();
    this.variables = variables.with(Variables.RESTARTS, Integer.toString(restarts));
    watch = new FailureDetector(members, rank, roster.links(), variables.heartbeatTimeout());
    cores =
        isGuest()
            ? variables.count(Variables.GUEST_CORES, 1)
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
    RendezvousResult roster;
    try (RendezvousTokens tokens = new RendezvousTokens(placement, variables, folder);
        RendezvousDirectory board = RendezvousDirectory.of(placement, variables.startTimeout())) {
      roster =
          own.rank() == 0
              ? new RendezvousServer(placement, variables, tokens).receive(own, board)
              : new RendezvousClient(placement, variables.startTimeout(), own, tokens)
                  .arrive(board);
    }
    Session session = new Session(roster, own.rank(), variables);
    session.start(roster);
    return session;
  }

  public FailureDetector watch() {
    return watch;
  }

  public Variables variables() {
    return variables;
  }

  /** A guest leaves its process's affinity and signals alone. */
  public boolean isGuest() {
    return variables.has(Variables.GUEST_CORES);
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
        watch.await(
            Daemons.supply(
                "connect",
                () ->
                    new Gloo(
                        requireNonNull(store),
                        name,
                        group.indexOf(watch.own()),
                        group.size(),
                        watch,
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
      watch.leave();
    } finally {
      transports.forEach(this::release);
    }
    // After a failure a thread may still be connecting through the store, which then has to stay.
    if (store != null && !watch.hasFailed()) {
      store.close();
    }
  }

  private void start(RendezvousResult roster) {
    watch.addAlarm(() -> transports.forEach(Gloo::abort));
    watch.start();
    ForeignLauncher.watchParent(variables, watch);
    try {
      store = watch.await(Daemons.supply("connect", () -> Store.of(roster, CONNECTING)));
    } catch (RuntimeException e) {
      throw abandon(e);
    }
  }

  /** Ends a session that could not be set up. */
  LockstepException abandon(RuntimeException cause) {
    LockstepException first = watch.raise(cause);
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
