package dev.lockstep.spark.internal.ranks;

import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.launch.internal.Restarts;
import java.io.Serializable;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;

/**
 * Runs ranks as the tasks of a barrier stage. Spark does not start such a stage again, so this
 * does.
 *
 * @param workers 0 for every slot
 * @param startTimeout how long to wait for executors, and for slots that other jobs hold
 */
public record Barrier(
    SparkContext spark,
    int workers,
    int maxRestarts,
    Duration startTimeout,
    Consumer<Notice> notes) {
  public static final Duration USUAL_START_TIMEOUT = Duration.ofMinutes(10);

  /** A rank's work, on its task's thread. It is serialised. */
  public interface Work<T> extends Serializable {
    byte[] run(EmbeddedRank rank, Iterator<T> partition, DriverEndpoint.Address driver);
  }

  /** Fails now if Spark would refuse the stage, or would wait for it in vain. */
  public void check() {
    Require.that(
        !Slots.isDynamic(spark),
        "spark.dynamicAllocation.enabled is true, and Spark then refuses the barrier stage that training needs. Set it to false, or have an estimator hand the training over to ssh or MPI with setHosts(\"all\").");
    if (workers > 0) {
      new Slots(spark, startTimeout, notes).take(workers);
    }
  }

  /**
   * Returns each rank's result, or throws the first cause.
   *
   * @param partitions gives an RDD with so many partitions, one for each rank
   * @param service answers the calls that {@code work} itself makes to the driver
   */
  public <T> List<byte[]> run(
      IntFunction<JavaRDD<T>> partitions, Work<T> work, DriverEndpoint.Service service) {
    Slots slots = new Slots(spark, startTimeout, notes);
    // An RDD that is used again is not shuffled again.
    Map<Integer, JavaRDD<T>> bySize = new HashMap<>();
    int size = slots.take(workers);
    for (Restarts restarts = new Restarts(maxRestarts, notes); ; ) {
      Stage stage = new Stage(this, slots, size);
      JavaRDD<T> tasks = bySize.computeIfAbsent(size, partitions::apply);
      Optional<Failure> failure = stage.run(tasks, work, service, restarts.used());
      if (failure.isEmpty()) {
        return stage.results();
      }
      notes.accept(Notice.info(restarts.allow(failure.get())));
      size = slots.retake(workers, size);
    }
  }
}
