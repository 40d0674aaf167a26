package dev.lockstep.comm.internal;

import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.comm.internal.membership.GroupChange;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.comm.internal.regrouping.LauncherArbiter;
import dev.lockstep.comm.internal.transport.ByteGather;
import dev.lockstep.comm.internal.transport.HierarchicalTransport;
import dev.lockstep.comm.internal.transport.Transport;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.SettingsDiff;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Timeline;
import dev.lockstep.internal.Token;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Some of a job's ranks, and their connections. Operations run one after another, in the order of
 * their submission. Each starts with an {@link #exchange}, whose size is fixed, so ranks that have
 * diverged find out before they send anything that would not fit.
 */
public final class Group implements AutoCloseable {

  private final Session session;
  private final List<Member> members;
  private final String name;
  private final Transport transport;
  private final @Nullable Group parent;
  private final int rank;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Daemons.named("collectives"));
  private final List<Group> children = new CopyOnWriteArrayList<>();
  private volatile CompletableFuture<?> last = CompletableFuture.completedFuture(true);
  private @Nullable Group byHost;
  private int splits;
  private boolean hasStarted;
  private volatile boolean closed;

  private Group(
      Session session,
      List<Member> members,
      String name,
      Transport transport,
      @Nullable Group parent) {
    this.session = session;
    this.members = members;
    this.name = name;
    this.transport = transport;
    this.parent = parent;
    rank = members.indexOf(detector().own());
  }

  /**
   * {@code folder} is the run folder, or the empty path. Ranks meet there if their launcher names
   * no coordinator, and find their token there if it gives them none.
   */
  public static Group join(Variables variables, Path folder) {
    Placement placement =
        LauncherArbiter.placeAfterRegrouping(variables)
            .orElseGet(() -> ClusterEnvironments.detect(variables, folder));
    return join(placement, variables, folder);
  }

  /** For a job with no run folder. */
  public static Group join(Placement placement, Variables variables) {
    return join(placement, variables, Path.of(""));
  }

  public static Group join(Placement placement, Variables variables, Path folder) {
    return join(placement, variables, folder, Recovery.none());
  }

  static Group join(Placement placement, Variables variables, Path folder, Recovery recovery) {
    Session session = Session.open(placement, variables, folder, recovery);
    try {
      return new Group(
          session, session.members(), "world", session.connect("world", session.members()), null);
    } catch (RuntimeException e) {
      throw session.abandon(e);
    }
  }

  public static Group alone() {
    return alone(new Variables(Map.of()));
  }

  /** Whatever the variables say of other ranks. */
  public static Group alone(Variables variables) {
    return join(ClusterEnvironments.detect(new Variables(Map.of()), Path.of("")), variables);
  }

  public FailureDetector detector() {
    return session.detector();
  }

  public Session session() {
    return session;
  }

  public Recovery recovery() {
    return session.recovery();
  }

  public List<Member> members() {
    return members;
  }

  /** Use it only inside {@link #call} or {@link #submit}, after an {@link #exchange}. */
  public Transport transport() {
    return transport;
  }

  /** Runs {@code work} after all that was submitted, on this thread and in its scope. */
  public <T> T call(Supplier<T> work) {
    requireOpen();
    return detector().waiting(members, () -> afterSubmitted(work));
  }

  private <T> T afterSubmitted(Supplier<T> work) {
    last.handle((result, thrown) -> true).join();
    return work.get();
  }

  /**
   * Runs {@code work} after all that was submitted, on the group's thread, in a scope of its own.
   */
  public synchronized <T> CompletableFuture<T> submit(Supplier<T> work) {
    requireOpen();
    if (!hasStarted) {
      hasStarted = true;
      thread.execute(Libtorch::useOneThread);
    }
    CompletableFuture<T> future = CompletableFuture.supplyAsync(() -> inScope(work), thread);
    last = future;
    return future;
  }

  /** Waits for what {@link #submit} returned. */
  public <T> T await(CompletableFuture<T> work) {
    return work.isDone()
        ? Daemons.result(work)
        : detector().waiting(members, () -> Daemons.result(work));
  }

  /** Waits until the group's thread has let go of all that was submitted. False if it has not. */
  public boolean drain() {
    return Daemons.endsWithin(last, Duration.ofSeconds(2));
  }

  /** Adds up, in place, a contiguous tensor whose size all ranks are known to agree on. */
  public Tensor sum(Tensor values) {
    return call(() -> transport.sum(values));
  }

  /** {@link #exchange}, as an operation of its own. */
  public List<byte[]> gather(String purpose, byte[] payload) {
    return members.size() == 1 ? List.of(payload) : call(() -> exchange(purpose, payload));
  }

  /**
   * Every rank's payload, in rank order, if all give the same purpose. Use it only inside {@link
   * #call} or {@link #submit}.
   */
  public List<byte[]> exchange(String purpose, byte[] payload) {
    // The message is small, so its time is that of waiting for the last rank.
    byte[] own = new Packet().put(purpose).put(payload).bytes();
    ByteGather bytes = new ByteGather(transport, size());
    List<byte[]> gathered = Timeline.unlessWaiting(Timeline.Phase.WAITING, () -> bytes.gather(own));
    List<Packet.Reader> all = gathered.stream().map(Packet.Reader::new).toList();
    List<String> purposes = all.stream().map(Packet.Reader::text).toList();
    for (int other = 1; other < purposes.size(); other++) {
      if (!purposes.get(other).equals(purposes.get(0))) {
        String first = members.get(0) + " called " + purposes.get(0);
        String second = members.get(other) + " called " + purposes.get(other);
        throw new CollectiveError(first + ", but " + second + ". " + CollectiveError.SAME_CALLS);
      }
    }
    return all.stream().map(Packet.Reader::bytes).toList();
  }

  /** A new token, the same on all ranks, of which the network sees nothing. All must call it. */
  public Token newToken(String purpose) {
    return session.secret().derive(HexFormat.of().formatHex(fromFirst(purpose, Token.challenge())));
  }

  /** Rank 0's bytes. */
  public byte[] fromFirst(String purpose, byte[] payload) {
    return gather(purpose, rank == 0 ? payload : new byte[0]).get(0);
  }

  /** Rank 0's answer. */
  public boolean fromFirst(String purpose, boolean own) {
    return fromFirst(purpose, new byte[own ? 1 : 0]).length > 0;
  }

  /**
   * Overwrites tensors, of any layout in memory, with those of {@code root}. Their shapes must
   * agree.
   */
  public void overwrite(Collection<Tensor> tensors, int root) {
    if (members.size() > 1) {
      gather("a broadcast of " + Spelling.count(tensors.size(), "tensor"), new byte[0]);
      tensors.forEach(tensor -> call(() -> transport.overwrite(tensor, root)));
    }
  }

  /** Throws on every rank unless all have the same settings. */
  public void agree(Map<String, String> settings) {
    Packet own = new Packet();
    settings.forEach((key, value) -> own.put(key).put(value));
    List<Map<String, String>> all = new ArrayList<>();
    for (byte[] bytes : gather("the comparison of settings", own.bytes())) {
      Map<String, String> theirs = new LinkedHashMap<>();
      for (Packet.Reader in = new Packet.Reader(bytes); in.hasMore(); ) {
        theirs.put(in.text(), in.text());
      }
      all.add(theirs);
    }
    for (int other = 1; other < all.size(); other++) {
      Optional<String> difference =
          SettingsDiff.difference(
              all.get(0), "for " + members.get(0), all.get(other), "for " + members.get(other));
      if (difference.isPresent()) {
        throw CollectiveError.ofInput("the ranks disagree: " + difference.get());
      }
    }
  }

  /** Runs long work that involves no other rank, and gives up on it if the job fails meanwhile. */
  public <T> T interruptibly(Supplier<T> work) {
    return members.size() == 1 ? work.get() : detector().unlessFailed(Daemons.supply("work", work));
  }

  /** Whether it has lost a rank, and this process is to go on in another group. */
  public boolean isRegrouping() {
    return detector().failure().filter(recovery()::survives).isPresent();
  }

  /** Runs {@code work}, and makes an exception the whole job's failure. */
  public <T> T guard(Supplier<T> work) {
    try {
      return work.get();
    } catch (RuntimeException | Error e) {
      throw raise(e);
    }
  }

  /** Makes an exception the whole job's failure, and returns the one to throw: the job's first. */
  public RuntimeException raise(Throwable thrown) {
    if (members.size() > 1
        && !(thrown instanceof StoppedException || thrown instanceof GroupChange)) {
      return session.detector().raise(thrown);
    } else if (thrown instanceof Error error) {
      throw error;
    }
    return (RuntimeException) thrown;
  }

  /** The same ranks, with one per host crossing the network. All must call it. */
  public Group byHost() {
    List<List<Member>> hosts = Member.byHost(members);
    if (hosts.size() == 1 || hosts.size() == members.size()) {
      return this;
    }
    if (byHost == null) {
      gather("byHost", new byte[0]);
      List<Member> here = neighbours();
      Transport local = session.connect(name + "/host" + here.get(0).rank(), here);
      List<Member> firsts = hosts.stream().map(host -> host.get(0)).toList();
      Transport leaders = localRank() > 0 ? null : session.connect(name + "/leaders", firsts);
      List<List<Integer>> ranks =
          hosts.stream().map(host -> host.stream().map(members::indexOf).toList()).toList();
      // Its own flat group keeps its operations apart from those that this one has under way.
      Transport flat = session.connect(name + "/flat", members);
      Transport twoLevels = new HierarchicalTransport(ranks, local, leaders, flat);
      byHost = child(members, name + "/byHost", twoLevels);
    }
    return byHost;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return members.size();
  }

  public int localRank() {
    return neighbours().indexOf(members.get(rank));
  }

  public int localSize() {
    return neighbours().size();
  }

  /** The ranks that give the same color. All must call it. */
  public Group split(int color) {
    List<byte[]> colors = gather("split", new Packet().put(color).bytes());
    List<Member> same =
        IntStream.range(0, size())
            .filter(each -> Arrays.equals(colors.get(each), colors.get(rank)))
            .mapToObj(members::get)
            .toList();
    String childName = name + "/" + splits++ + ":" + color;
    return child(same, childName, session.connect(childName, same));
  }

  /**
   * A sub-group's connections stay until the end, since a peer may still be finishing its last
   * call.
   */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    try {
      children.forEach(Group::close);
      call(() -> true);
    } finally {
      closed = true;
      thread.shutdown();
      if (parent == null) {
        session.close();
      }
    }
  }

  private static <T> T inScope(Supplier<T> work) {
    try (Scope scope = Scope.open()) {
      return work.get();
    }
  }

  private Group child(List<Member> ranks, String childName, Transport own) {
    Group child = new Group(session, ranks, childName, own, this);
    children.add(child);
    return child;
  }

  private List<Member> neighbours() {
    return members.stream()
        .filter(member -> member.host().equals(members.get(rank).host()))
        .toList();
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("this communicator is closed");
    }
  }
}
