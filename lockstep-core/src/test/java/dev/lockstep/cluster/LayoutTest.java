package dev.lockstep.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cluster.internal.Layouts;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LayoutTest {
  @ParameterizedTest
  @CsvSource({"2, 2", "8, 1", "3, 1", "1, 4"})
  void workersShareFourCoresAndNeverGetNoThread(int workers, int threads) {
    assertThat(Layouts.of(workers, 4).threads()).isEqualTo(threads);
  }

  @ParameterizedTest
  @CsvSource({
    "2, 128, true, 2, 1",
    "2, 16, true, 1, 2",
    "64, 128, true, 8, 8",
    "13, 128, true, 6, 2",
    "64, 128, false, 1, 64",
    "12, 128, false, 8, 1"
  })
  void theDefaultFollowsTheCoresAndTheBatch(
      int cores, int batch, boolean blasPerCaller, int replicas, int threads) {
    assertThat(Layouts.choose(cores, batch, blasPerCaller))
        .isEqualTo(new Layout(replicas, threads, cores));
  }

  @Property(seed = "1")
  void theDefaultKeepsTheCoresBusyAndNeverOversubscribes(
      @ForAll @IntRange(min = 1, max = 512) int cores,
      @ForAll @IntRange(min = 1, max = 9999) int batch) {
    Layout layout = Layouts.choose(cores, batch, true);
    assertThat((double) (layout.replicas() * layout.threads()))
        .isBetween(0.9 * cores, (double) cores);
  }
}
