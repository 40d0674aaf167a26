package dev.lockstep.comm.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.GroupChange;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.comm.internal.regrouping.Arbiter;
import dev.lockstep.comm.internal.regrouping.LauncherArbiter;
import dev.lockstep.comm.internal.regrouping.MajorityArbiter;
import dev.lockstep.internal.Mailbox;
import dev.lockstep.internal.Notice;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes one process through the groups of a job that outlives its ranks. A group never changes:
 * when a rank is lost or wants to join, the work unwinds, and runs again from its start on a new
 * group. What it has {@linkplain #keep kept} here lets it go on where it was.
 *
 * <p>Every group has one. That of an ordinary group keeps things until the group is closed.
 */
public final class Recovery implements AutoCloseable {
  private final @Nullable Arbiter arbiter;
  private final Map<Class<?>, Kept> kept = new ConcurrentHashMap<>();
  private volatile boolean isEnabled;
  private boolean hasRegrouped;
  private boolean hasTrained;
  private @Nullable Failure loss;
  private boolean hasLostSilentRank;

  /** This process in the last group that it was in. */
  private @Nullable Member before;

  private int lastSize;
  private int cores;

  /** What outlives a group. */
  public interface Kept extends AutoCloseable {
    @Override
    void close();
  }

  private Recovery(@Nullable Arbiter arbiter) {
    this.arbiter = arbiter;
  }

  static Recovery none() {
    return new Recovery(null);
  }

  /**
   * Empty unless the job was started with {@code --min-procs} or a discovery script.
   *
   * @param job for work that a process can join late, what that must have in common with the
   *     others; otherwise null
   * @param runFolder where such a process looks for them, or null
   */
  public static Optional<Recovery> of(
      Variables variables, @Nullable String job, @Nullable Path runFolder) {
    if (!variables.has(Variables.MIN_PROCS)) {
      return Optional.empty();
    }
    return Optional.of(
        new Recovery(
            variables.has(Mailbox.VARIABLE)
                ? new LauncherArbiter(variables, job != null)
                : new MajorityArbiter(variables, runFolder, Objects.requireNonNullElse(job, ""))));
  }

  /**
   * Runs {@code work} on one group after another, until it returns or fails in a way that no other
   * group would mend. {@code first} and {@code folder} are as for {@link Group#join}.
   */
  public <T> T run(Placement first, Variables variables, Path folder, Function<Group, T> work) {
    Arbiter decider = requireNonNull(arbiter);
    hasRegrouped = decider.isUnderWay();
    isEnabled = hasRegrouped;
    if (hasRegrouped) {
      // The others wait from the moment that this process is let in.
      Libtorch.loadGloo();
    }
    for (Failure cause = null; ; hasRegrouped = true) {
      Placement place = hasRegrouped ? decider.next(cause) : first;
      hasLostSilentRank |= decider.hasLeftOutSilentRank();
      boolean met = false;
      T result = null;
      try (Group joined =
          Group.join(place, hasRegrouped ? again(variables) : variables, folder, this)) {
        joined.guard(() -> form(decider, joined));
        met = true;
        lastSize = joined.size();
        before = joined.detector().own();
        result = joined.guard(() -> work.apply(joined));
      } catch (GroupChange e) {
        cause = null;
      } catch (LockstepException e) {
        cause = Failure.of(e, place.rank(), "");
        if (!(survives(cause) || (hasRegrouped && !met))) {
          throw e;
        }
        loss = loss == null && cause.isLoss() ? cause : loss;
        hasLostSilentRank |= cause.kind() == Failure.Kind.SILENT;
      }
      // A rank that is lost in the leave-taking has done its part.
      if (result != null) {
        return result;
      }
      // The next group's threads would not reuse what this one's have freed.
      Libtorch.releaseFreedMemory();
    }
  }

  /** Whether the job may be asked to go on with other ranks, once it is {@link #enable}d. */
  public boolean isElastic() {
    return arbiter != null;
  }

  /** For a rank that has begun to train, and keeps what the next group would need. */
  public void enable() {
    if (arbiter != null) {
      isEnabled = true;
      hasTrained = true;
      arbiter.training();
    }
  }

  /** Whether this process goes on in another group after this failure. */
  boolean survives(Failure failure) {
    return isEnabled && failure.isLoss();
  }

  /** Whether the job has had an earlier group, with or without this process. */
  public boolean hasRegrouped() {
    return hasRegrouped;
  }

  /** Whether this process has been {@link #enable}d, in this group or an earlier one. */
  public boolean hasTrained() {
    return hasTrained;
  }

  /** See {@link Arbiter#wantsChange}. */
  public boolean wantsChange() {
    return isEnabled && requireNonNull(arbiter).wantsChange();
  }

  /** The news of a lost rank, once, unless the launcher has given it. */
  public Optional<Notice> takeLoss() {
    Optional<Failure> news =
        Optional.ofNullable(loss).filter(unused -> !requireNonNull(arbiter).reportsLosses());
    loss = null;
    return news.map(failure -> Notice.warning(failure.message()));
  }

  /** Whether a rank has fallen silent, and so may still be there, and hold the job's folders. */
  public boolean hasLostSilentRank() {
    return hasLostSilentRank;
  }

  /**
   * On the last rank 0 of a job that began with so many: whether a frozen rank may be left over.
   */
  public boolean leavesSilentRank(int first) {
    return hasLostSilentRank && before != null && before.rank() == 0 && lastSize < first;
  }

  /** It holds one of each class, and frees what is left when it is closed. */
  public <T extends Kept> T keep(T value) {
    Optional.ofNullable(kept.put(value.getClass(), value)).ifPresent(Kept::close);
    return value;
  }

  public <T extends Kept> Optional<T> find(Class<T> type) {
    return Optional.ofNullable(type.cast(kept.get(type)));
  }

  /** As {@link #find}, but the caller now frees it. */
  public <T extends Kept> Optional<T> take(Class<T> type) {
    return Optional.ofNullable(type.cast(kept.remove(type)));
  }

  public void discard(Class<? extends Kept> type) {
    take(type).ifPresent(Kept::close);
  }

  @Override
  public void close() {
    List.copyOf(kept.keySet()).forEach(type -> requireNonNull(kept.remove(type)).close());
    Optional.ofNullable(arbiter).ifPresent(Arbiter::close);
  }

  /** A process keeps the cores that it {@code first} took. */
  int cores(IntSupplier first) {
    cores = cores > 0 ? cores : first.getAsInt();
    return cores;
  }

  private static boolean form(Arbiter decider, Group group) {
    String purpose = "the forming of a group";
    decider.formed(
        group.detector().own(),
        group.session().secret().derive(purpose),
        own -> group.gather(purpose, own));
    return true;
  }

  /**
   * To the work a later group is a restart. Its ranks are known to be there, and so meet briefly.
   */
  private Variables again(Variables variables) {
    Variables later =
        variables
            .with(Variables.RESTARTS, Integer.toString(Math.max(1, variables.restarts())))
            .with(Variables.START_TIMEOUT, variables.heartbeatTimeout().toMillis() + "ms");
    // With its address, a new rank 0 need not listen on all that it has.
    return Stream.ofNullable(before)
        .map(Member::address)
        .filter(
            address -> !address.isEmpty() && !Addresses.resolve(address).get(0).isLoopbackAddress())
        .map(address -> later.with(Variables.ADVERTISE, address))
        .findFirst()
        .orElse(later);
  }
}
