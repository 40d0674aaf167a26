package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Timeline.Phase;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.strategy.Compression;
import dev.lockstep.train.internal.Scaling;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Where a run's time went, and what to do about it.
 *
 * @param ranks the first replica of each, which does its communicating
 */
record Bottleneck(
    List<TimelineSummary> ranks,
    boolean onStream,
    boolean onTopic,
    boolean onGpu,
    Scaling scaling,
    Cluster cluster) {
  /**
   * Where the ranks ran. With parameter servers that is the chief alone.
   *
   * @param localRanks those on rank 0's host
   * @param isElastic whether the job would have outlived a rank
   */
  record Cluster(int ranks, int localRanks, boolean isElastic) {
    boolean spansHosts() {
      return localRanks < ranks;
    }
  }

  /** Less of anything but computing is not worth a change. */
  private static final double NOTABLE = 0.25;

  private static final double UNEVEN = 1.3;

  /** A shorter run loses little by starting again. */
  private static final Duration LONG_RUN = Duration.ofMinutes(10);

  double share(Phase phase) {
    return ranks.stream().mapToDouble(rank -> rank.seconds(phase)).sum()
        / ranks.stream().mapToDouble(TimelineSummary::seconds).sum();
  }

  String shares() {
    return largestFirst()
        .filter(phase -> share(phase) >= 0.005)
        .map(phase -> Setting.spell(phase) + " " + Math.round(100 * share(phase)) + "%")
        .collect(Collectors.joining(", ", "time: ", ""));
  }

  String advice() {
    Phase worst =
        largestFirst()
            .filter(phase -> phase != Phase.COMPUTE && share(phase) >= NOTABLE)
            .findFirst()
            .orElse(Phase.COMPUTE);
    return "the bottleneck is "
        + switch (worst) {
          case COMPUTE ->
              onGpu
                  ? "compute: try train.precision: bf16, or more GPUs with --procs"
                  : "compute: try a GPU with --device cuda, or more cores with --hosts";
          case DATA ->
              onTopic
                  ? "data: if the run stays behind its topic, add partitions and --procs"
                  : onStream
                      ? "data: raise solver.parallel, or use buffer: reservoir"
                      : "data: raise train.prefetch, or move the work to a --data-service";
          case WAITING -> waitingAdvice();
          case COMMUNICATION ->
              "communication: raise train.batch_size"
                  + (scaling.compression() == Compression.NONE
                      ? ", or set cluster.compression: bf16"
                      : "");
          case OPTIMIZER -> "the optimizer: raise train.batch_size, for fewer updates";
          case VALIDATION ->
              "validation: raise train.validation_batch_size, or set train.validation_steps";
          case OTHER ->
              "checkpoints and logging: raise checkpoint.every_steps or train.log_every, or set checkpoint.at_epoch_end: false";
        };
  }

  /** The settings for scale that are off, and would help this run. */
  List<String> suggestions() {
    return Stream.of(powerSgd(), sharding(), minProcs()).flatMap(Optional::stream).toList();
  }

  private Optional<String> powerSgd() {
    if (onGpu
        || !cluster.spansHosts()
        || scaling.compression() == Compression.POWERSGD
        || share(Phase.COMMUNICATION) < NOTABLE
        || scaling.powerSgdShare() > NOTABLE) {
      return Optional.empty();
    }
    long percent = (long) Math.ceil(100 * scaling.powerSgdShare());
    return Optional.of(
        "the links between hosts hold the run up: cluster.compression: powersgd would send "
            + percent
            + "% of the dense gradient's bytes");
  }

  private Optional<String> sharding() {
    // Shards are published whole, which between hosts would undo PowerSGD.
    boolean sparesLinks = cluster.spansHosts() && scaling.compression() == Compression.POWERSGD;
    if (onGpu || cluster.ranks() == 1 || scaling.isSharded() || sparesLinks) {
      return Optional.empty();
    }
    String remedy =
        ": cluster.shard_optimizer: true would divide that among the "
            + cluster.ranks()
            + " processes";
    double onHost = (double) scaling.stateBytes() * cluster.localRanks();
    if (!Memory.fits(onHost / NOTABLE)) {
      return Optional.of(
          "every process holds "
              + Memory.gigabytes((double) scaling.stateBytes())
              + " of the optimizer's state"
              + remedy);
    }
    return Optional.of("every process makes the whole update" + remedy)
        .filter(unused -> share(Phase.OPTIMIZER) >= NOTABLE);
  }

  private Optional<String> minProcs() {
    boolean isLong =
        ranks.stream().anyMatch(rank -> rank.seconds() >= (double) LONG_RUN.toSeconds());
    return Optional.of(
            "losing a host would have stopped this long run: with --min-procs, the others go on without it")
        .filter(unused -> isLong && cluster.spansHosts() && !cluster.isElastic());
  }

  private Stream<Phase> largestFirst() {
    return Stream.of(Phase.values()).sorted(Comparator.comparingDouble(this::share).reversed());
  }

  private String waitingAdvice() {
    ToDoubleFunction<TimelineSummary> busy =
        rank ->
            rank.seconds(Phase.DATA) + rank.seconds(Phase.COMPUTE) + rank.seconds(Phase.OPTIMIZER);
    List<TimelineSummary> sorted = ranks.stream().sorted(Comparator.comparingDouble(busy)).toList();
    TimelineSummary last = sorted.get(sorted.size() - 1);
    TimelineSummary median = sorted.get((sorted.size() - 1) / 2);
    return busy.applyAsDouble(last) > UNEVEN * busy.applyAsDouble(median)
        ? "waiting for rank "
            + last.rank()
            + ": give it as many free cores as the others, or leave it out of --hosts"
        : "waiting: raise train.batch_size, or lower --replicas or --procs";
  }
}
