package dev.lockstep.strategy.internal.weights;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.transport.Transport;
import dev.lockstep.internal.Share;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * How ranks divide the flat weights: each keeps the optimizer's state of its share alone, and
 * updates only that. A share has a part of every bucket, so that each bucket loads all links alike.
 * A rank's state is that of its parts, end to end.
 */
public final class StateShares {
  final Group group;

  /** In the order of the flat buffers. */
  private final List<Share> buckets = new ArrayList<>();

  /** This rank's parts, by where their state starts. */
  private final NavigableMap<Long, Share> own = new TreeMap<>();

  /** Where each part's state starts, by where the part does. */
  private final NavigableMap<Long, Long> places = new TreeMap<>();

  private final long length;

  public StateShares(Group group, List<List<SharedWeights.Slot>> slotsByBucket) {
    this.group = group;
    for (List<SharedWeights.Slot> slots : slotsByBucket) {
      long start = slots.get(0).offset();
      buckets.add(new Share(start, slots.get(slots.size() - 1).paddedEnd() - start));
    }
    buckets.sort(Comparator.comparingLong(Share::start));
    long place = 0;
    for (Share bucket : buckets) {
      Share part = aligned(bucket.length(), group.rank(), group.size());
      if (part.length() > 0) {
        own.put(place, new Share(bucket.start() + part.start(), part.length()));
        places.put(bucket.start() + part.start(), place);
        place += part.length();
      }
    }
    length = place;
  }

  /** Views of a bucket's parts, by rank, in the current scope. */
  public List<Tensor> parts(Tensor bucket) {
    return IntStream.range(0, group.size())
        .mapToObj(rank -> aligned(bucket.numel(), rank, group.size()))
        .map(part -> bucket.narrow(0, part.start(), part.length()))
        .toList();
  }

  /** What one of this rank's replicas updates of these parameters, in order. */
  public List<WeightStore.Span> spans(
      List<WeightStore.Span> parameters, int replica, int replicas) {
    Share ofState = aligned(length, replica, replicas);
    List<WeightStore.Span> spans = new ArrayList<>();
    own.forEach(
        (place, part) -> {
          long first = part.start() + Math.max(0, ofState.start() - place);
          long last = part.start() + Math.min(part.length(), ofState.end() - place);
          for (WeightStore.Span whole : parameters) {
            long start = Math.max(first, whole.start());
            long end = Math.min(last, whole.end());
            if (start < end) {
              spans.add(new WeightStore.Span(whole.parameter(), start, end));
            }
          }
        });
    return spans;
  }

  /** Gives every rank the others' shares of a flat buffer. All must be known to call it. */
  public void allGather(Tensor flat) {
    move(flat, Transport::allGatherParts);
  }

  /** Runs an operation on the parts of each bucket of a flat buffer. */
  void move(Tensor flat, BiConsumer<Transport, List<Tensor>> operation) {
    for (Share bucket : buckets) {
      try (Scope scope = Scope.open()) {
        List<Tensor> parts = parts(flat.narrow(0, bucket.start(), bucket.length()));
        group.call(
            () -> {
              operation.accept(group.transport(), parts);
              return true;
            });
      }
    }
  }

  /** How many weights this rank has the state of, with their padding. */
  long length() {
    return length;
  }

  /** Where the state of one of those lies. */
  long placeOf(long weight) {
    Map.Entry<Long, Long> part = requireNonNull(places.floorEntry(weight));
    return part.getValue() + weight - part.getKey();
  }

  private static Share aligned(long length, int index, int parts) {
    Share lines = Share.of(length / SharedWeights.ALIGNMENT, index, parts);
    return new Share(
        lines.start() * SharedWeights.ALIGNMENT, lines.length() * SharedWeights.ALIGNMENT);
  }
}
