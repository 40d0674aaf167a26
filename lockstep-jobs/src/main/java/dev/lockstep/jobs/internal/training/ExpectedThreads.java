package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.internal.Layouts;
import dev.lockstep.jobs.internal.settings.ClusterSection;

/** Foresees a job's layout without libtorch, whose BLAS must be chosen before it is loaded. */
public final class ExpectedThreads {
  private ExpectedThreads() {}

  /** Those of each replica, in one of {@code trainers} processes. */
  public static int of(JobRun run, int cores, int trainers) {
    JsonNode settings = run.resolved();
    int batchSize = settings.at("/train/batch_size").asInt();
    int replicas = settings.at("/cluster/replicas").asInt();
    int threads = settings.at("/cluster/threads").asInt();
    String strategy = run.sections().cluster().strategy();
    return strategy.equals(ClusterSection.ASYNCHRONOUS) && replicas == 0 && threads == 0
        ? cores
        : Layouts.choose(cores, batchSize / trainers, replicas, threads, () -> true).threads();
  }
}
