package dev.lockstep.comm.internal.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Durations;
import dev.lockstep.internal.RunningTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongSupplier;

/**
 * Which of its peers a process counts on, and what follows when one is lost. Its owner carries the
 * bytes: it says whom it has {@link #heard} from, and calls {@link #check} with each {@link
 * Heartbeat}. Any thread may call it, and the listener runs on that thread, outside the lock.
 */
public final class Membership {
  /** What the loss of a peer means. */
  public enum Policy {
    FAIL_ALL,
    /** The others go on, and it may return. One that never comes still fails the job. */
    DROP
  }

  /**
   * Another process, whose silence or death is noticed.
   *
   * @param name as errors show it
   * @param patience how long it may be silent
   * @param connected whether its death would close a connection, so that a silent one still lives
   */
  public record Peer(int rank, String name, Duration patience, Policy policy, boolean connected) {
    public static Peer connected(int rank, String name, Duration patience) {
      return new Peer(rank, name, patience, Policy.FAIL_ALL, true);
    }

    /** One that calls, or writes to a file. */
    public static Peer unconnected(int rank, String name, Duration patience, Policy policy) {
      return new Peer(rank, name, patience, policy, false);
    }
  }

  /**
   * The peers that are there or still expected, in the order of their arrival.
   *
   * @param generation grows whenever they change, so that work for an older one can be told apart
   */
  public record View(long generation, List<Peer> peers) {}

  /** Hears of each loss once. */
  public interface Listener {
    void failed(Failure failure);

    default void dropped(Peer peer, Failure why) {}

    default void returned(Peer peer) {}
  }

  private enum State {
    EXPECTED,
    PRESENT,
    LOST
  }

  /** Its state holds for {@code limit} from the reading {@code since} of the clock. */
  private record Entry(State state, long since, Duration limit, String incarnation) {}

  private final Listener listener;
  private final LongSupplier clock;
  private final Map<Peer, Entry> entries = new LinkedHashMap<>();
  private final Queue<Runnable> news = new ConcurrentLinkedQueue<>();
  private long generation;

  /** On {@link RunningTime}, so that a job which is suspended as a whole loses nobody. */
  public Membership(Listener listener) {
    this(listener, RunningTime::now);
  }

  Membership(Listener listener, LongSupplier nanos) {
    this.listener = listener;
    clock = nanos;
  }

  /** Counts on a peer that must be heard from within the time. */
  public synchronized void expect(Peer peer, Duration time) {
    entries.put(peer, new Entry(State.EXPECTED, clock.getAsLong(), time, ""));
    generation++;
  }

  /** Counts on a peer that is there now. */
  public synchronized void admit(Peer peer) {
    entries.put(peer, new Entry(State.PRESENT, clock.getAsLong(), peer.patience(), ""));
    generation++;
  }

  /** For a peer that has left in good order. Whatever is said of it later is passed over. */
  public synchronized void remove(Peer peer) {
    if (entries.remove(peer) != null) {
      generation++;
    }
  }

  public void heard(Peer peer) {
    heard(peer, "");
  }

  /** {@code incarnation} differs for each start of the peer's process. */
  public void heard(Peer peer, String incarnation) {
    synchronized (this) {
      Entry before = entries.get(peer);
      if (before == null) {
        return;
      }
      boolean drops = peer.policy() == Policy.DROP;
      boolean restarted =
          before.state() == State.PRESENT && !before.incarnation().equals(incarnation);
      if (restarted) {
        String consequence = drops ? "" : ", so all tasks must be";
        lose(peer, Failure.Kind.DIED, "has been started again" + consequence);
      }
      if (restarted || before.state() == State.LOST) {
        generation++;
        if (drops) {
          news.add(() -> listener.returned(peer));
        }
      }
      entries.put(peer, new Entry(State.PRESENT, clock.getAsLong(), peer.patience(), incarnation));
    }
    tell();
  }

  /** Its connection has ended. {@code how} follows its name in the error. */
  public void disconnected(Peer peer, String how) {
    lose(peer, Failure.Kind.DIED, how);
    tell();
  }

  /** Loses those whose time is up. */
  public void check() {
    synchronized (this) {
      long now = clock.getAsLong();
      for (Peer peer : view().peers()) {
        Entry entry = requireNonNull(entries.get(peer));
        if (Duration.ofNanos(now - entry.since()).compareTo(entry.limit()) > 0) {
          loseOverdue(peer, entry);
        }
      }
    }
    tell();
  }

  public synchronized View view() {
    List<Peer> peers = new ArrayList<>(entries.keySet());
    peers.removeIf(peer -> requireNonNull(entries.get(peer)).state() == State.LOST);
    return new View(generation, peers);
  }

  private void loseOverdue(Peer peer, Entry entry) {
    String time = Durations.spell(entry.limit());
    if (entry.state() == State.EXPECTED) {
      lose(peer, Failure.Kind.DIED, "has not come within " + time);
    } else {
      String states = (peer.connected() ? "" : "dead, ") + "frozen or cut off";
      Failure.Kind kind = peer.connected() ? Failure.Kind.SILENT : Failure.Kind.DIED;
      lose(peer, kind, "has sent nothing for " + time + ": it is " + states);
    }
  }

  private synchronized void lose(Peer peer, Failure.Kind kind, String how) {
    Entry entry = entries.get(peer);
    if (entry == null || entry.state() == State.LOST) {
      return;
    }
    entries.put(peer, new Entry(State.LOST, entry.since(), entry.limit(), entry.incarnation()));
    generation++;
    Failure failure = new Failure(kind, peer.rank(), peer.name() + " " + how + ".");
    news.add(
        peer.policy() == Policy.DROP && entry.state() == State.PRESENT
            ? () -> listener.dropped(peer, failure)
            : () -> listener.failed(failure));
  }

  private void tell() {
    for (Runnable next = news.poll(); next != null; next = news.poll()) {
      next.run();
    }
  }
}
