package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Share;
import dev.lockstep.strategy.internal.Workers;
import dev.lockstep.tensor.internal.Gpus;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One replica's batches from a stream. Before each, the ranks agree on how many samples each gives.
 * All workers make the same calls.
 */
final class Inflow {
  /** How long the ranks wait before they look at other things, such as a signal. */
  private static final Duration WAIT = Duration.ofMillis(100);

  private static final String PURPOSE = "the agreement on a stream's next batch";

  enum State {
    READY,
    STARVED,
    DRAINED
  }

  /** {@code share} is this rank's part of the batch. */
  private record Agreement(State state, long share) {}

  private final Replica replica;
  private final Samples samples;
  private final ReplicaSettings settings;
  private @Nullable Agreement agreed;
  private boolean starved;
  private long starvedAt;

  Inflow(Replica replica, Samples samples, ReplicaSettings settings) {
    this.replica = replica;
    this.samples = samples;
    this.settings = settings;
  }

  /** The answer stands until {@link #next}, unless it is starved. */
  State state() {
    if (agreed == null || agreed.state() == State.STARVED) {
      agreed = replica.fromFirst(PURPOSE, this::agree);
    }
    return agreed.state();
  }

  boolean isReady() {
    return agreed != null && agreed.state() == State.READY;
  }

  boolean isDrained() {
    return agreed != null && agreed.state() == State.DRAINED;
  }

  /** This worker's slice, in the current scope. */
  Batch next() {
    long share = requireNonNull(agreed).share();
    agreed = null;
    List<byte[]> drawn = replica.fromFirst(PURPOSE, () -> samples.draw(share));
    Workers workers = replica.peers();
    Share own = Share.of(drawn.size(), workers.replica(), workers.rendezvous().size());
    return own.length() == 0
        ? Batch.empty()
        : Hardware.sendAhead(
            samples.layout().batchOf(drawn.subList((int) own.start(), (int) own.end()), Batch::new),
            Gpus.ofThread());
  }

  /** Equal shares, where those that have more make up for those that have too few. */
  static long[] shares(long[] available, long batch) {
    long[] shares = new long[available.length];
    long left = batch;
    List<Integer> poorestFirst =
        IntStream.range(0, shares.length)
            .boxed()
            .sorted(Comparator.comparing(rank -> available[rank]))
            .toList();
    for (int done = 0; done < shares.length; done++) {
      int rank = poorestFirst.get(done);
      shares[rank] = Math.min(available[rank], -Math.floorDiv(-left, shares.length - done));
      left -= shares[rank];
    }
    return shares;
  }

  /**
   * A batch is short only at the end, or when waiting for more would hold up the senders of a full
   * buffer.
   */
  private Agreement agree() {
    Group group = replica.peers().group();
    Samples.Level own =
        samples.await(
            -Math.floorDiv(-settings.batchSize(), group.size()),
            starved || group.size() == 1 ? WAIT : Duration.ZERO);
    List<long[]> all =
        group
            .gather(
                PURPOSE,
                new Packet()
                    .put(new long[] {own.available(), own.full() ? 1 : 0, own.ended() ? 1 : 0})
                    .bytes())
            .stream()
            .map(bytes -> new Packet.Reader(bytes).wholes())
            .toList();
    long[] available = all.stream().mapToLong(rank -> rank[0]).toArray();
    long total = Arrays.stream(available).sum();
    boolean ended = all.stream().allMatch(rank -> rank[2] == 1);
    if (total >= settings.batchSize()
        || (total > 0 && (ended || all.stream().anyMatch(rank -> rank[1] == 1)))) {
      starved = false;
      // The ranks take turns at being first, or a batch of fewer rows than ranks would starve the
      // last.
      int turn = (int) (replica.steps() % available.length);
      long[] turned =
          IntStream.range(0, available.length)
              .mapToLong(place -> available[(place + turn) % available.length])
              .toArray();
      return new Agreement(
          State.READY,
          shares(turned, settings.batchSize())[
              Math.floorMod(group.rank() - turn, available.length)]);
    } else if (ended) {
      return new Agreement(State.DRAINED, 0);
    }
    starvedAt = starved ? starvedAt : RunningTime.now();
    starved = true;
    if (RunningTime.hasPassed(settings.stepTimeout(), starvedAt)) {
      throw new LockstepException(
          "the stream has given too few samples for a step in "
              + Durations.spell(settings.stepTimeout())
              + ", and has not ended. If that is normal, raise cluster.step_timeout.");
    }
    return new Agreement(State.STARVED, 0);
  }
}
