package dev.lockstep.jobs.internal.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline.Phase;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.strategy.Compression;
import dev.lockstep.train.internal.Scaling;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BottleneckTest {
  private static final Scaling PLAIN = new Scaling(Compression.NONE, false, 1000, 0.023);
  private static final Scaling LOW_RANK = new Scaling(Compression.POWERSGD, false, 1000, 0.023);
  private static final Bottleneck.Cluster ALONE = new Bottleneck.Cluster(1, 1, false);
  private static final Bottleneck.Cluster ONE_HOST = new Bottleneck.Cluster(4, 4, false);
  private static final Bottleneck.Cluster TWO_HOSTS = new Bottleneck.Cluster(4, 2, false);

  /** A run that computes for 10 s, and spends so many in another phase. */
  private static Bottleneck run(
      Phase phase, long seconds, Scaling scaling, Bottleneck.Cluster cluster) {
    long[] totals =
        Stream.of(Phase.values())
            .mapToLong(
                each ->
                    Duration.ofSeconds(each == phase ? seconds : each == Phase.COMPUTE ? 10 : 0)
                        .toNanos())
            .toArray();
    TimelineSummary rank = new TimelineSummary(0, 0);
    rank.add(new Packet().put(0).put(totals).put(new long[0]).bytes(), 0);
    return new Bottleneck(List.of(rank), false, false, false, scaling, cluster);
  }

  @Test
  void powerSgdIsForSlowLinksBetweenHostsAndLargeMatrices() {
    Bottleneck slow = run(Phase.COMMUNICATION, 5, PLAIN, TWO_HOSTS);
    assertThat(slow.suggestions())
        .singleElement()
        .asString()
        .contains("cluster.compression: powersgd would send 3%");
    assertThat(
            List.of(
                run(Phase.COMMUNICATION, 1, PLAIN, TWO_HOSTS),
                run(Phase.COMMUNICATION, 5, PLAIN, ONE_HOST),
                run(Phase.COMMUNICATION, 5, LOW_RANK, TWO_HOSTS),
                run(
                    Phase.COMMUNICATION,
                    5,
                    new Scaling(Compression.NONE, false, 1000, 0.9),
                    TWO_HOSTS),
                new Bottleneck(slow.ranks(), false, false, true, PLAIN, TWO_HOSTS)))
        .allSatisfy(each -> assertThat(each.suggestions()).isEmpty());
  }

  @Test
  void aNarrowTypeIsAdvisedOnlyWhereNothingIsCompressed() {
    assertThat(run(Phase.COMMUNICATION, 5, PLAIN, ONE_HOST).advice()).contains("bf16");
    assertThat(run(Phase.COMMUNICATION, 5, LOW_RANK, TWO_HOSTS).advice()).doesNotContain("bf16");
  }

  @Test
  void shardingIsForSeveralRanksWithASlowOrLargeOptimizer() {
    Bottleneck slow = run(Phase.OPTIMIZER, 5, PLAIN, ONE_HOST);
    Scaling large = new Scaling(Compression.NONE, false, 50_000_000_000_000L, 0.023);
    assertThat(slow.suggestions())
        .singleElement()
        .asString()
        .contains("cluster.shard_optimizer", "4 processes");
    assertThat(run(Phase.OPTIMIZER, 1, large, TWO_HOSTS).suggestions())
        .singleElement()
        .asString()
        .contains("cluster.shard_optimizer", "50,000.0 GB");
    assertThat(
            List.of(
                run(Phase.OPTIMIZER, 1, PLAIN, ONE_HOST),
                run(Phase.OPTIMIZER, 5, large, ALONE),
                run(Phase.OPTIMIZER, 5, new Scaling(Compression.NONE, true, 1000, 0.023), ONE_HOST),
                run(Phase.OPTIMIZER, 5, LOW_RANK, TWO_HOSTS),
                new Bottleneck(slow.ranks(), false, false, true, PLAIN, ONE_HOST)))
        .allSatisfy(each -> assertThat(each.suggestions()).isEmpty());
  }

  @Test
  void minProcsIsForALongRunOnSeveralHosts() {
    assertThat(run(Phase.COMPUTE, 600, PLAIN, TWO_HOSTS).suggestions())
        .singleElement()
        .asString()
        .contains("--min-procs");
    assertThat(
            List.of(
                run(Phase.COMPUTE, 500, PLAIN, TWO_HOSTS),
                run(Phase.COMPUTE, 600, PLAIN, ONE_HOST),
                run(Phase.COMPUTE, 600, PLAIN, new Bottleneck.Cluster(4, 2, true))))
        .allSatisfy(each -> assertThat(each.suggestions()).isEmpty());
  }
}
