package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Share;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.strategy.internal.reduce.Votes;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.train.internal.SampleFeed;
import dev.lockstep.train.internal.SampleStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A stream's batches. Before each, the ranks agree on how many samples each gives. Samples that are
 * drawn are gone, so no step may be cancelled: the votes travel with that agreement.
 */
final class StreamBatches implements BatchSource {
  /** How long the ranks wait before they look at other things, such as a signal. */
  private static final Duration WAIT = Duration.ofMillis(100);

  private static final String PURPOSE = "the agreement on a stream's next batch";

  /** {@code samples} are this rank's part of the batch, or null if there is none to take. */
  private record Draw(@Nullable List<byte[]> samples, int votes) {}

  private final SampleFeed samples;
  private final @Nullable SampleStream stream;
  private final ReplicaSettings settings;
  private final Group ranks;
  private final long stepsPerEpoch;
  private final boolean onGpus;
  private boolean drained;
  private boolean starved;
  private long starvedAt;

  /** {@code stream} is where the samples come from, if they are a job's. */
  StreamBatches(
      SampleFeed samples, @Nullable SampleStream stream, long stepsPerEpoch, Replicas replicas) {
    this.samples = samples;
    this.stream = stream;
    this.stepsPerEpoch = stepsPerEpoch;
    settings = replicas.settings();
    ranks = replicas.ranks();
    onGpus = replicas.weights.hardware.onGpus();
  }

  @Override
  public String describe() {
    return samples.describe();
  }

  @Override
  public void start() {
    samples.start();
  }

  @Override
  public boolean savesAtStart() {
    return samples.readsLog();
  }

  @Override
  public SampleStream.@Nullable Models models() {
    return stream == null || ranks.rank() > 0 ? null : stream.models();
  }

  @Override
  public @Nullable Features unfinished() {
    return stream == null || onGpus ? null : stream.features();
  }

  @Override
  public long stepsPerEpoch() {
    return stepsPerEpoch;
  }

  @Override
  public Next next(Replica replica, int votes) {
    Draw draw = replica.fromFirst(PURPOSE, () -> agree(replica.steps(), votes));
    List<byte[]> drawn = draw.samples();
    if (drawn == null) {
      return new Next(null, draw.votes());
    }
    Workers workers = replica.peers();
    Share own = Share.of(drawn.size(), workers.replica(), workers.barrier().size());
    if (own.length() == 0) {
      return new Next(Batch.empty(), draw.votes());
    }
    Batch slice =
        samples.layout().batchOf(drawn.subList((int) own.start(), (int) own.end()), Batch::new);
    Batch sent = stream != null && onGpus ? stream.features().finish(slice) : slice;
    return new Next(Hardware.sendAhead(sent, Gpus.ofThread()), draw.votes());
  }

  /**
   * For a run of one rank: the batches from a step on that are at hand, and at most so many. It
   * waits a moment for the first.
   */
  List<List<byte[]>> drawAlone(long step, long most) {
    List<List<byte[]>> batches = new ArrayList<>();
    do {
      Optional.ofNullable(agree(step + batches.size(), 0).samples()).ifPresent(batches::add);
    } while (!batches.isEmpty()
        && batches.size() < most
        && samples.level().available() >= settings.batchSize());
    return batches;
  }

  @Override
  public boolean isDrained() {
    return drained;
  }

  @Override
  public OptionalInt buffered() {
    return OptionalInt.of(samples.level().size());
  }

  @Override
  public Optional<String> divided() {
    return samples.divided();
  }

  @Override
  public void save(ObjectNode state, Map<String, byte[]> files) {
    samples.save(state, files);
  }

  @Override
  public void restore(JsonNode state, Map<String, byte[]> files) {
    samples.restore(state, files);
  }

  @Override
  public void close() {
    samples.close();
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
  private Draw agree(long step, int ownVotes) {
    Samples.Level own =
        samples.await(
            -Math.floorDiv(-settings.batchSize(), ranks.size()),
            starved || ranks.size() == 1 ? WAIT : Duration.ZERO);
    long[] said = {own.available(), own.full() ? 1 : 0, own.ended() ? 1 : 0, ownVotes};
    List<Packet.Reader> heard =
        Packet.readers(ranks.gather(PURPOSE, new Packet().put(said).put(samples.report()).bytes()));
    List<long[]> all = heard.stream().map(Packet.Reader::wholes).toList();
    int votes = all.stream().mapToInt(rank -> (int) rank[3]).reduce(0, (a, b) -> a | b);
    long total = all.stream().mapToLong(rank -> rank[0]).sum();
    boolean ended = all.stream().allMatch(rank -> rank[2] == 1);
    samples.hear(heard.stream().map(Packet.Reader::bytes).toList(), ended && total == 0);
    if (Votes.halt(votes)) {
      return new Draw(null, votes);
    } else if (total >= settings.batchSize()
        || (total > 0 && (ended || all.stream().anyMatch(rank -> rank[1] == 1)))) {
      starved = false;
      // The ranks take turns at being first, or a batch of fewer rows than ranks would starve the
      // last.
      int turn = (int) (step % all.size());
      long[] turned =
          IntStream.range(0, all.size())
              .mapToLong(place -> all.get((place + turn) % all.size())[0])
              .toArray();
      return new Draw(
          samples.draw(
              shares(turned, settings.batchSize())[Math.floorMod(ranks.rank() - turn, all.size())]),
          votes);
    }
    drained = ended;
    starvedAt = starved ? starvedAt : RunningTime.now();
    starved = true;
    if (!ended && !samples.readsLog() && RunningTime.hasPassed(settings.stepTimeout(), starvedAt)) {
      throw new LockstepException(
          "the stream has given too few samples for a step in "
              + Durations.spell(settings.stepTimeout())
              + ", and has not ended. If that is normal, raise cluster.step_timeout.");
    }
    return new Draw(null, votes);
  }
}
