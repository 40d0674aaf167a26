package dev.lockstep.services.internal.servers;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class AsyncStepsTest {
  @Property(seed = "1")
  void everyStepIsDoneOnceWithNoGapAndWithinTheBound(
      @ForAll long seed,
      @ForAll @IntRange(min = -1, max = 3) int bound,
      @ForAll @IntRange(min = 1, max = 50) int pauseAt) {
    Random random = new Random(seed);
    AsyncSteps steps = new AsyncSteps(10, 50, step -> 1, bound, () -> false);
    Map<WorkQueue.Seat, WorkItem> running = new HashMap<>();
    Map<Long, Integer> doneAtStart = new HashMap<>();
    List<Long> done = new ArrayList<>();
    long end = 50;
    for (int turn = 0; turn < 10_000 && done.size() < end - 10; turn++) {
      WorkQueue.Seat seat = new WorkQueue.Seat(random.nextInt(4), 0);
      WorkItem order = running.remove(seat);
      if (order == null) {
        steps
            .take(seat, turn)
            .ifPresent(
                taken -> {
                  running.put(seat, taken);
                  doneAtStart.put(taken.step(), done.size());
                });
      } else if (random.nextInt(5) == 0) {
        steps.settle(order, false);
      } else {
        assertThat(done.size() - doneAtStart.get(order.step()))
            .isLessThanOrEqualTo(bound < 0 ? 40 : bound);
        steps.settle(order, true);
        done.add(order.step());
        end = done.size() == pauseAt ? steps.pause() : end;
      }
    }
    assertThat(done)
        .containsExactlyInAnyOrderElementsOf(LongStream.range(10, end).boxed().toList());
    assertThat(running).isEmpty();
  }
}
