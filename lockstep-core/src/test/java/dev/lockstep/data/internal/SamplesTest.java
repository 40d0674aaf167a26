package dev.lockstep.data.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class SamplesTest {
  private static final SampleLayout LAYOUT =
      new SampleLayout(List.of(new SampleLayout.Part("id", false, DType.INT32, List.of())));
  private static final int SENDERS = 3;
  private static final int EACH = 40;

  private static boolean put(Samples samples, int sender, int index) {
    return samples.put(
        sender, index, LAYOUT, ByteBuffer.allocate(4).putInt(sender * EACH + index).array());
  }

  private static List<Integer> draw(Samples samples, long count) {
    return samples.draw(count).stream().map(bytes -> ByteBuffer.wrap(bytes).getInt()).toList();
  }

  @Property(seed = "1", tries = 60)
  void concurrentSendersLoseNothingAndRepeatNothing(
      @ForAll Samples.Policy policy,
      @ForAll @IntRange(min = 1, max = 30) int capacity,
      @ForAll @IntRange(max = 30) int mark,
      @ForAll @IntRange(min = 1, max = 3) int epochs,
      @ForAll long seed) {
    int watermark = policy == Samples.Policy.FIFO ? 0 : Math.min(mark, capacity);
    int draws = policy == Samples.Policy.FIRO ? epochs : 1;
    Samples samples = new Samples(policy, capacity, watermark, draws);
    samples.seed(seed);
    // Two threads send each sample.
    List<CompletableFuture<Long>> senders =
        IntStream.range(0, 2 * SENDERS)
            .mapToObj(
                sender ->
                    Daemons.supply(
                        "sender",
                        () ->
                            IntStream.range(0, EACH)
                                .filter(index -> put(samples, sender / 2, index))
                                .count()))
            .toList();
    Daemons.start(
        "end",
        () -> {
          senders.forEach(CompletableFuture::join);
          samples.end();
        });
    Random random = new Random(seed);
    List<Integer> drawn = new ArrayList<>();
    for (Samples.Level level = samples.level();
        !level.ended() || level.size() > 0;
        level = samples.await(1, Duration.ofSeconds(60))) {
      assertThat(level.size()).isLessThanOrEqualTo(capacity);
      assertThat(level.available() > 0)
          .isEqualTo(level.size() >= (level.ended() ? 1 : Math.max(1, watermark)));
      drawn.addAll(draw(samples, 1 + random.nextInt(9)));
    }

    assertThat(senders.stream().mapToLong(Daemons::result).sum()).isEqualTo(SENDERS * EACH);
    Map<Integer, Long> uses =
        drawn.stream().collect(Collectors.groupingBy(id -> id, Collectors.counting()));
    assertThat(uses).hasSize(SENDERS * EACH);
    assertThat(samples.uses())
        .isEqualTo(
            uses.values().stream()
                .collect(Collectors.groupingBy(count -> count, Collectors.counting())));
    if (policy != Samples.Policy.RESERVOIR) {
      assertThat(uses.values()).containsOnly((long) draws);
    }
    if (policy == Samples.Policy.FIFO) {
      assertThat(drawn.stream().filter(id -> id < EACH).toList()).isSorted();
    }
  }

  @Test
  void aReservoirDrawsUniformlyAndMakesRoomOnlyByEvictingWhatWasSeen() {
    Samples samples = new Samples(Samples.Policy.RESERVOIR, 4, 2, 1);
    put(samples, 0, 0);
    assertThat(draw(samples, 1)).isEmpty();
    IntStream.range(1, 4).forEach(index -> put(samples, 0, index));
    CompletableFuture<Boolean> fifth = Daemons.supply("sender", () -> put(samples, 0, 4));
    assertThat(Daemons.endsWithin(fifth, Duration.ofMillis(100))).isFalse();
    int evicted = draw(samples, 1).get(0);
    assertThat(Daemons.result(fifth)).isTrue();
    Map<Integer, Long> uses =
        draw(samples, 4000).stream()
            .collect(Collectors.groupingBy(id -> id, Collectors.counting()));
    assertThat(uses)
        .hasSize(4)
        .doesNotContainKey(evicted)
        .allSatisfy((id, count) -> assertThat(count).isBetween(900L, 1100L));
  }
}
