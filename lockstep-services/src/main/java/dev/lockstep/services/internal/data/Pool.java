package dev.lockstep.services.internal.data;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Caller;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The workers that one rank may use. A call goes to the least busy, and to another if that one is
 * lost.
 */
final class Pool implements AutoCloseable {
  /**
   * Building a pipeline may stage a table. A worker that has died is noticed long before, and a
   * stuck one by the step's deadline.
   */
  private static final Duration DEADLINE = Duration.ofDays(2);

  /** How long one that did not answer is passed over. */
  private static final long SHUNNED_NANOS = Duration.ofSeconds(1).toNanos();

  private final class Member {
    final Caller caller;
    int busy;
    long usableAt = RunningTime.now();

    Member(String address) {
      RendezvousPoint.At at = RendezvousPoint.At.parse(address);
      caller = new Caller("the data worker at " + address, at, key, DEADLINE);
    }
  }

  private final Token key;
  private final Duration patience;
  private final Map<String, Member> members = new LinkedHashMap<>();
  private @Nullable LockstepException failure;

  /** {@code patience} is how long a call may find no worker that answers. */
  Pool(Token key, Duration patience) {
    this.key = key;
    this.patience = patience;
  }

  /** Calls to those that are no longer listed end, and go to others. */
  synchronized void update(List<String> addresses) {
    for (String gone : List.copyOf(members.keySet())) {
      if (!addresses.contains(gone)) {
        requireNonNull(members.remove(gone)).caller.close();
      }
    }
    if (failure == null) {
      addresses.forEach(address -> members.computeIfAbsent(address, Member::new));
    }
    notifyAll();
  }

  /** Every call throws this from now on. */
  synchronized void fail(LockstepException cause) {
    failure = failure == null ? cause : failure;
    update(List.of());
  }

  synchronized int size() {
    return members.size();
  }

  /** It waits for a worker that has fewer than {@code most} calls from here. */
  <T> T call(int most, Function<Caller, T> call) {
    String last = "none is left";
    boolean failed = false;
    for (long since = RunningTime.now(); ; ) {
      Member member = take(most, since, last);
      boolean answered = true;
      try {
        return call.apply(member.caller);
      } catch (Caller.Unreachable e) {
        answered = Thread.currentThread().isInterrupted();
        last = String.valueOf(e.getMessage());
        since = failed ? since : RunningTime.now();
        failed = true;
      } finally {
        giveBack(member, answered);
      }
    }
  }

  @Override
  public void close() {
    fail(new LockstepException("the connection to the data service is closed"));
  }

  private synchronized Member take(int most, long start, String last) {
    long since = start;
    try {
      while (failure == null && !Thread.currentThread().isInterrupted()) {
        long now = RunningTime.now();
        if (now - since > patience.toNanos()) {
          throw new LockstepException(
              "no data worker has answered for " + Durations.spell(patience) + ": " + last);
        }
        Optional<Member> idlest =
            members.values().stream()
                .filter(each -> now - each.usableAt >= 0)
                .min(Comparator.comparingInt(each -> each.busy));
        if (idlest.isPresent() && idlest.get().busy < most) {
          idlest.get().busy++;
          return idlest.get();
        }
        since = idlest.isPresent() ? now : since;
        wait(Registry.HELD.toMillis());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    String why = failure == null ? "interrupted while waiting for data" : failure.getMessage();
    throw new LockstepException(String.valueOf(why));
  }

  private synchronized void giveBack(Member member, boolean answered) {
    member.busy--;
    notifyAll();
    if (!answered) {
      member.usableAt = RunningTime.now() + SHUNNED_NANOS;
    }
  }
}
