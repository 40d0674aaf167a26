package dev.lockstep.comm.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Affinity;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.comm.internal.membership.ForeignLauncher;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.comm.internal.rendezvous.Rendezvous;
import dev.lockstep.comm.internal.transport.Gloo;
import dev.lockstep.comm.internal.transport.LocalTransport;
import dev.lockstep.comm.internal.transport.RelayedStore;
import dev.lockstep.comm.internal.transport.SharedMemoryTransport;
import dev.lockstep.comm.internal.transport.Transport;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * What all groups of one rank share, from the rendezvous to the end: the detector, the store, the
 * cores.
 */
public final class Session {

  private final List<Member> members;
  private final FailureDetector detector;
  private final Variables variables;
  private final Token secret;
  private final Recovery recovery;
  private final int cores;
  private final List<Gloo> transports = new CopyOnWriteArrayList<>();
  private final AtomicLong offered = new AtomicLong();
  private final RelayedStore store;

  private Session(Rendezvous rendezvous, int rank, Variables variables, Recovery recovery) {
    this.recovery = recovery;
    members = rendezvous.members();
    secret = rendezvous.secret();
    int restarts = members.stream().mapToInt(Member::restarts).max().orElseThrow();
    this.variables = variables.with(Variables.RESTARTS, Integer.toString(restarts));
    detector = new FailureDetector(members, rank, rendezvous.links(), variables.heartbeatTimeout());
    store = new RelayedStore(detector, members.size());
    cores =
        isEmbedded()
            ? variables.count(Variables.EMBEDDED_CORES, 1)
            : recovery.cores(() -> takeCores(members, members.get(rank)));
  }

  static Session open(Placement placement, Variables variables, Path folder, Recovery recovery) {
    Rendezvous rendezvous = Rendezvous.meet(placement, variables, folder);
    Session session = new Session(rendezvous, placement.rank(), variables, recovery);
    if (placement.size() > 1) {
      session.start();
    }
    return session;
  }

  public FailureDetector detector() {
    return detector;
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

  /** The size of all that this rank has handed to its transports. */
  public long bytesOffered() {
    return offered.get();
  }

  /** Names a host that has more ranks than CPUs. */
  public Optional<String> oversubscription() {
    for (List<Member> ranks : Member.byHost(members)) {
      long cpus = ranks.stream().flatMap(member -> member.cpus().stream()).distinct().count();
      if (ranks.size() > cpus && cpus > 0) {
        String share = ranks.size() + " processes share " + Spelling.count(cpus, "core");
        return Optional.of(ranks.get(0).host() + " is oversubscribed: " + share);
      }
    }
    return Optional.empty();
  }

  Recovery recovery() {
    return recovery;
  }

  Token secret() {
    return secret;
  }

  RelayedStore store() {
    return store;
  }

  List<Member> members() {
    return members;
  }

  /** All of {@code group} call it, with a name that no other group has had. */
  Transport connect(String name, List<Member> group) {
    if (group.size() == 1) {
      return new LocalTransport();
    }
    int rank = group.indexOf(detector.own());
    Duration deadline = variables.startTimeout();
    Gloo gloo =
        connecting(() -> new Gloo(store(), name, rank, group.size(), detector, deadline, offered));
    transports.add(gloo);
    if (Member.byHost(group).size() > 1) {
      return gloo;
    }
    boolean willing = variables.sharesMemory();
    return detector.waiting(
        group,
        () -> SharedMemoryTransport.over(gloo, rank, group.size(), willing, detector, offered));
  }

  void close() {
    try {
      detector.leave();
    } finally {
      transports.forEach(Gloo::close);
      transports.clear();
      store.close();
      if (!recovery.isElastic()) {
        recovery.close();
      }
    }
  }

  private void start() {
    detector.addAlarm(() -> transports.forEach(Gloo::abort));
    detector.start();
    ForeignLauncher.watchParent(variables, detector);
    try {
      detector.await(store.open());
    } catch (RuntimeException e) {
      throw abandon(e);
    }
  }

  /** Native code cannot be interrupted, so it waits on a thread that a failure leaves behind. */
  private <T> T connecting(Supplier<T> work) {
    return detector.await(Daemons.supply("connect", work));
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
