package dev.lockstep.spark.internal.ranks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.JavaSparkStatusTracker;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** One start of all ranks as a barrier stage, until the last has ended. */
final class Stage {
  /** How long a rank gets to end and clear up, before its executor is replaced. */
  private static final Duration ENDING = Duration.ofSeconds(15);

  /** How long a job may have no task running before the user hears of it. */
  private static final Duration REMARKABLE = Duration.ofSeconds(20);

  private final Barrier barrier;
  private final SparkContext spark;
  private final Slots slots;
  private final int size;
  private final RankConnections ranks;
  private List<byte[]> results = List.of();

  Stage(Barrier barrier, Slots slots, int size) {
    this.barrier = barrier;
    this.slots = slots;
    this.size = size;
    spark = barrier.spark();
    ranks = new RankConnections(barrier.notes());
  }

  /** Returns the first cause, if it was the ranks' or their executors'. Throws any other. */
  <T> Optional<Failure> run(
      JavaRDD<T> partitions, Barrier.Work<T> work, DriverEndpoint.Service service, int restarts) {
    try (DriverEndpoint endpoint =
        new DriverEndpoint(spark, service.besides(RankConnections.RANK, ranks))) {
      ClassTag<byte[]> bytes = ClassTag$.MODULE$.apply(byte[].class);
      RankTask<T> task = new RankTask<>(work, endpoint.address(), restarts);
      JavaFutureAction<List<byte[]>> job =
          JavaRDD.fromRDD(partitions.rdd().barrier().mapPartitions(task, false, bytes), bytes)
              .collectAsync();
      awaitEnd(job);
      Optional<Throwable> ofSpark = SparkJobs.failureOf(job);
      List<Failure> failures = ranks.failures();
      if (failures.isEmpty() && ofSpark.isEmpty()) {
        results = SparkJobs.await(job);
        return Optional.empty();
      }
      end(job);
      return Optional.of(
          cause(ofSpark.isPresent() ? ranks.failures() : failures, ofSpark.orElse(null)));
    }
  }

  List<byte[]> results() {
    return results;
  }

  /** Until the job ends, or has had a while to since it failed. */
  private void awaitEnd(JavaFutureAction<?> job) {
    long idleTicks = 0;
    for (long failedTicks = 0;
        failedTicks < Failure.SETTLING.dividedBy(SparkJobs.TICK)
            && !Daemons.endsWithin(job, SparkJobs.TICK); ) {
      if (Thread.interrupted()) {
        end(job);
        throw SparkJobs.interrupted(new InterruptedException());
      }
      ranks.checkSilence();
      failedTicks += ranks.failures().isEmpty() ? 0 : 1;
      idleTicks = ranks.hasAnybody() || isRunning(job) ? 0 : idleTicks + 1;
      checkIdle(SparkJobs.TICK.multipliedBy(idleTicks));
    }
  }

  /** Spark itself waits for a barrier stage's slots without end. */
  private void checkIdle(Duration idle) {
    String wanted = Spelling.count(size, "slot") + " to be free at once";
    if (idle.compareTo(Slots.REPLACING) > 0 && slots.now() < size) {
      ranks.fail(
          new Failure(Failure.Kind.DIED, 0, "executors were lost before the ranks could start"));
    } else if (idle.compareTo(barrier.startTimeout()) > 0) {
      String waited = Durations.spell(barrier.startTimeout()) + " of waiting for " + wanted;
      String advice = "; other jobs hold some. Ask for fewer workers, or a longer start timeout.";
      ranks.fail(new Failure(Failure.Kind.LASTING, 0, "gave up after " + waited + advice));
    } else if (idle.equals(REMARKABLE)) {
      barrier.notes().accept(Notice.info("waiting for " + wanted));
    }
  }

  private boolean isRunning(JavaFutureAction<?> job) {
    JavaSparkStatusTracker tracker = JavaSparkContext.fromSparkContext(spark).statusTracker();
    return job.jobIds().stream()
        .flatMap(id -> Stream.ofNullable(tracker.getJobInfo(id)))
        .flatMapToInt(info -> Arrays.stream(info.stageIds()))
        .mapToObj(tracker::getStageInfo)
        .anyMatch(info -> info != null && info.numActiveTasks() > 0);
  }

  /** A thread cannot be killed, so a rank that holds on to its slot costs the executor. */
  private void end(JavaFutureAction<?> job) {
    Set<String> stuck = ranks.dismiss(ENDING);
    if (!spark.isStopped()) {
      job.cancel(true);
      for (String executor : spark.isLocal() ? Set.<String>of() : stuck) {
        String news = "replacing executor " + executor + ", whose rank does not end";
        barrier.notes().accept(Notice.info(news));
        spark.killAndReplaceExecutor(executor);
      }
    }
  }

  private Failure cause(List<Failure> failures, @Nullable Throwable ofSpark) {
    if (ofSpark != null && SparkJobs.isCancellation(ofSpark)) {
      throw SparkJobs.explained(ofSpark);
    }
    // Ranks whose tasks Spark has ended say only that they were stopped.
    Predicate<Failure> tells = each -> ofSpark == null || each.kind() != Failure.Kind.STOPPED;
    Optional<Failure> first = Failure.firstCause(failures.stream().filter(tells));
    if (first.isPresent()) {
      return first.get();
    }
    Throwable thrown = requireNonNull(ofSpark);
    if (!SparkJobs.firstLine(thrown).contains("barrier")) {
      // An earlier stage failed, and Spark has tried that again already.
      throw SparkJobs.explained(thrown);
    }
    return new Failure(Failure.Kind.DIED, 0, SparkJobs.firstLine(thrown));
  }
}
