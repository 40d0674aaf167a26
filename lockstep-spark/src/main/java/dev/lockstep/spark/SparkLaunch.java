package dev.lockstep.spark;

import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.launch.Rank;
import dev.lockstep.launch.RankFunction;
import dev.lockstep.launch.SetUp;
import dev.lockstep.launch.internal.Call;
import dev.lockstep.spark.internal.ranks.Barrier;
import dev.lockstep.tensor.Scope;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * Runs a function as the ranks of one job, on a Spark application's executors. Immutable. A rank is
 * a task, with {@code spark.task.cpus} cores. A trainer that the function builds joins the other
 * ranks by itself, and rank 0's progress shows on the driver.
 *
 * <pre>{@code
 * List<Double> sums = SparkLaunch.builder(spark).build().run(rank ->
 *     rank.communicator().allReduce(Tensor.scalar(1), Reduction.SUM).item());
 * }</pre>
 */
public final class SparkLaunch {
  private record TaskRank(Communicator communicator, Map<String, Object> config, EmbeddedRank task)
      implements Rank {
    @Override
    public void println(String line) {
      task.lines().accept(Notice.ofLines(Notice.Level.INFO, line));
    }
  }

  private final Barrier barrier;
  private final Map<String, Object> config;
  private final SetUp setUp;

  private SparkLaunch(Builder builder) {
    Consumer<Notice> notes = notice -> System.err.println(notice.line());
    barrier =
        new Barrier(
            builder.spark, builder.workers, builder.maxRestarts, builder.startTimeout, notes);
    config = builder.config;
    setUp = builder.setUp;
  }

  public static Builder builder(SparkSession spark) {
    return new Builder(spark.sparkContext());
  }

  /** Returns every rank's result, in rank order. If any rank fails, it throws the first cause. */
  @SuppressWarnings("unchecked") // The ranks ran a function of this type.
  public <T extends @Nullable Object> List<T> run(RankFunction<T> function) {
    byte[] call = call(function, setUp, config).serialised();
    barrier.check();
    JavaSparkContext spark = JavaSparkContext.fromSparkContext(barrier.spark());
    List<T> results = new ArrayList<>();
    Barrier.Work<Integer> work = (rank, nothing, driver) -> run(call, rank);
    for (byte[] result :
        barrier.run(size -> spark.parallelize(List.of(), size), work, (link, request) -> {})) {
      results.add((T) Call.deserialise(result, function.getClass().getClassLoader()));
    }
    return Collections.unmodifiableList(results);
  }

  private static byte[] run(byte[] call, EmbeddedRank embedded) {
    try (Scope scope = Scope.open()) {
      return Call.run(call, embedded.group(), Thread.currentThread().getContextClassLoader());
    }
  }

  private static Call call(RankFunction<?> function, SetUp setUp, Map<String, Object> config) {
    return new Call(
        world -> {
          Rank rank = new TaskRank(world, config, EmbeddedRank.ofThread().orElseThrow());
          setUp.run(rank);
          return function.apply(rank);
        });
  }

  /** Collects a launch's settings. */
  public static final class Builder {
    private final SparkContext spark;
    private int workers;
    private int maxRestarts;
    private Duration startTimeout = Barrier.USUAL_START_TIMEOUT;
    private Map<String, Object> config = Map.of();
    private SetUp setUp = rank -> {};

    private Builder(SparkContext spark) {
      this.spark = spark;
    }

    /** How many ranks. By default one for each slot. */
    public Builder workers(int workers) {
      this.workers = Require.positive("workers", workers);
      return this;
    }

    /** Serialisable values that reach every rank, as {@link Rank#config}. */
    public Builder config(Map<String, ?> config) {
      this.config = Collections.unmodifiableMap(new LinkedHashMap<>(config));
      return this;
    }

    public Builder setUp(SetUp setUp) {
      this.setUp = setUp;
      return this;
    }

    /**
     * How often all ranks start again after a failure that is not the job's own fault. A trainer
     * with checkpoints on a shared disk then resumes. By default never.
     */
    public Builder maxRestarts(int restarts) {
      maxRestarts = (int) Require.atLeast("the number of restarts", restarts, 0);
      return this;
    }

    /**
     * How long to wait for executors, and for slots that other jobs hold. By default ten minutes.
     */
    public Builder startTimeout(Duration timeout) {
      startTimeout = timeout;
      return this;
    }

    public SparkLaunch build() {
      return new SparkLaunch(this);
    }
  }
}
