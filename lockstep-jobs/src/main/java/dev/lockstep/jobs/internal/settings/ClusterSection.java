package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.Layout;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.strategy.internal.reduce.PowerSgd;
import dev.lockstep.tensor.Device;
import dev.lockstep.train.Trainer;
import java.time.Duration;
import java.util.List;

/**
 * A job's {@code cluster}.
 *
 * @param strategy empty where the tasks decide it
 * @param maxStaleness negative for no bound
 */
public record ClusterSection(String strategy, int maxStaleness, Duration stepTimeout) {
  public static final String ASYNCHRONOUS = "ps";
  private static final String SYNCHRONOUS = "ps-sync";
  private static final String MIRRORED = "mirrored";
  private static final List<String> STRATEGIES =
      List.of("collective", MIRRORED, "hierarchical", "ess", ASYNCHRONOUS, SYNCHRONOUS);

  static ClusterSection read(Setting cluster, Trainer.Builder trainer) {
    String name =
        cluster.get("strategy").text("").isEmpty()
            ? ""
            : cluster.get("strategy").choice(STRATEGIES);
    trainer.strategy(
        switch (name) {
          case MIRRORED -> Strategy.MIRRORED;
          case "hierarchical", "ess" -> Strategy.HIERARCHICAL;
          default -> Strategy.COLLECTIVE;
        });
    readCompression(cluster, trainer);
    Setting sharding = cluster.get("shard_optimizer");
    if (sharding.isPresent() && sharding.flag(false)) {

      trainer.shardOptimizer(true);
    }
    cluster.get("bucket_mb").ifPresent(value -> trainer.bucketBytes(bucketBytes(value)));
    trainer.device(cluster.get("device").choice(Device.class, Device.AUTO));
    cluster.get("gpus_per_proc").ifPresent(value -> trainer.gpusPerProcess(value.count(1)));
    cluster
        .get("replicas")
        .atMost(Layout.MOST)
        .ifPresent(value -> trainer.replicas(value.count(1)));
    cluster.get("threads").atMost(Layout.MOST).ifPresent(value -> trainer.threads(value.count(1)));
    Setting timeout = cluster.get("step_timeout");
    Duration stepTimeout = timeout.duration("10m");
    timeout.checked(() -> trainer.stepTimeout(stepTimeout));
    Setting staleness = cluster.get("max_staleness");
    if (staleness.isPresent() && !name.equals(ASYNCHRONOUS)) {
      throw staleness.error("is for the asynchronous strategy, ps");
    }
    return new ClusterSection(name, staleness.isPresent() ? staleness.count(0) : -1, stepTimeout);
  }

  /**
   * The strategy that these tasks use. {@code field} is what gave {@code asked}, which may be
   * empty.
   */
  public static String resolve(String field, String asked, int trainers, int servers) {
    Require.that(
        asked.isEmpty() || STRATEGIES.contains(asked),
        field + " cannot be " + Spelling.quote(asked) + ". " + Spelling.hint(asked, STRATEGIES));
    Require.that(
        servers > 0 || !usesServers(asked),
        field
            + " is "
            + asked
            + ", which needs parameter servers, and there are none. Give --ps or --ps_hosts, or list cluster.ps in TF_CONFIG.");
    Require.that(
        trainers == 1 || !asked.equals(MIRRORED),
        field
            + " is mirrored, which is for one process. Use collective, or give --replicas alone.");
    return !asked.isEmpty() ? asked : servers > 0 ? SYNCHRONOUS : "collective";
  }

  /** For a resolved job, once its tasks have shown that it uses parameter servers. */
  public static void requireSuitsServers(JsonNode job) {
    Require.that(
        !shardsOptimizer(job),
        "cluster.shard_optimizer does not go with parameter servers, which divide the optimizer's state already");
    Require.that(
        !usesPowerSgd(job),
        "cluster.compression is powersgd, which does not go with parameter servers");
  }

  /** Of a resolved job, as is the next. */
  public static boolean shardsOptimizer(JsonNode job) {
    return job.at("/cluster/shard_optimizer").asBoolean();
  }

  public static boolean usesPowerSgd(JsonNode job) {
    return job.at("/cluster/compression").asText().equals(Setting.spell(Compression.POWERSGD));
  }

  private static void readCompression(Setting cluster, Trainer.Builder trainer) {
    Compression compression =
        cluster.get("compression").choice(Compression.class, Compression.NONE);
    trainer.compression(compression);
    Setting rank = cluster.get("powersgd_rank");
    if (compression == Compression.POWERSGD) {

      trainer.powerSgdRank(rank.count(1, PowerSgd.USUAL_RANK));
    } else if (rank.isPresent()) {
      throw rank.error("is for the compression powersgd");
    }
  }

  private static long bucketBytes(Setting megabytes) {
    return (long) Math.ceil(Require.positive("bucket_mb", megabytes.number()) * (1 << 20));
  }

  public static boolean usesServers(String strategy) {
    return strategy.equals(ASYNCHRONOUS) || strategy.equals(SYNCHRONOUS);
  }
}
