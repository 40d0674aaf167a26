package dev.lockstep.jobs.internal.events;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.internal.recommend.EventTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EventSorterTest {
  @Test
  void eventsThatSpillComeBackAsAStableSortLeavesThem() {
    Random random = new Random(0);
    List<EventSorter.Event> events =
        IntStream.range(0, 2000)
            .mapToObj(
                i ->
                    new EventSorter.Event(
                        "ü" + random.nextInt(20),
                        new EventTime(random.nextInt(5), random.nextInt(2), false),
                        i,
                        new byte[] {(byte) i}))
            .toList();
    List<String> expected =
        events.stream()
            .sorted(
                Comparator.comparing(EventSorter.Event::user)
                    .thenComparing(EventSorter.Event::time))
            .map(EventSorterTest::spell)
            .toList();
    try (EventSorter sorter = new EventSorter(20_000)) {
      events.forEach(sorter::add);
      for (int pass = 0; pass < 2; pass++) {
        List<String> found = new ArrayList<>();
        sorter.forEach(event -> found.add(spell(event)));
        assertThat(found).isEqualTo(expected);
      }
    }
  }

  private static String spell(EventSorter.Event event) {
    return event.user() + event.time() + event.item() + Arrays.toString(event.columns());
  }
}
