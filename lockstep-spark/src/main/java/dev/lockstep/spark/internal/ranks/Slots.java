package dev.lockstep.spark.internal.ranks;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;

/**
 * Counts the tasks that a Spark application can run at once. Its executors may still be starting.
 *
 * @param deadline for an application that has no executor at all
 */
public record Slots(SparkContext spark, Duration deadline, Consumer<Notice> notes) {
  private static final Pattern LOCAL_CLUSTER =
      Pattern.compile("local-cluster\\[ *(\\d+) *, *(\\d+) *,.*");

  /** An application of this age has the executors that it is going to get. */
  private static final Duration GROWN = Duration.ofMinutes(1);

  /** How long the count must stand still, where nothing says what it should be. */
  private static final Duration SETTLED = Duration.ofSeconds(5);

  /** How long a missing executor is waited for. */
  static final Duration REPLACING = Duration.ofSeconds(30);

  int now() {
    return spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
  }

  /** Returns {@code wanted}, or for 0 all slots. Fails if there are too few. */
  int take(int wanted) {
    boolean young = System.currentTimeMillis() - spark.startTime() < GROWN.toMillis();
    int goal = wanted == 0 ? expected() : expected() == 0 ? wanted : Math.min(wanted, expected());
    Duration patience = goal == 0 ? SETTLED : SETTLED.multipliedBy(expected() == 0 ? 2 : 6);
    int slots = await(goal, young ? patience : Duration.ZERO);
    // The settings may name fewer than there are.
    return required(wanted, Math.max(slots, now()));
  }

  /**
   * After a failure, with {@code before} ranks. Unless a number is {@code wanted}, fewer will do.
   */
  int retake(int wanted, int before) {
    return required(wanted, Math.min(before, await(before, wanted == 0 ? REPLACING : deadline)));
  }

  private int required(int wanted, int slots) {
    BigDecimal cpus = taskCpus();
    String cores =
        cpus.toPlainString() + (cpus.compareTo(BigDecimal.ONE) == 0 ? " core" : " cores");
    Require.that(
        wanted <= slots,
        "%s were asked for, but this Spark application has %s, at %s each (spark.task.cpus). All workers must run at once: ask for fewer, or add executors."
            .formatted(Spelling.count(wanted, "worker"), Spelling.count(slots, "slot"), cores));
    return wanted > 0 ? wanted : slots;
  }

  /** Until there are {@code goal} slots, or some and no more for the time of {@code patience}. */
  private int await(int goal, Duration patience) {
    long changed = System.nanoTime();
    boolean told = false;
    for (int slots = now(); ; ) {
      Duration still = Duration.ofNanos(System.nanoTime() - changed);
      if (spark.isLocal()
          || (slots > 0 && ((goal > 0 && slots >= goal) || still.compareTo(patience) >= 0))) {
        return slots;
      } else if (Thread.interrupted()) {
        throw SparkJobs.interrupted(new InterruptedException());
      } else if (spark.isStopped() || still.compareTo(deadline) > 0) {
        String what =
            spark.isStopped() ? "stopped" : "had no executor for " + Durations.spell(deadline);
        throw new LockstepException("the Spark application has " + what);
      } else if (!told && still.compareTo(SETTLED) > 0) {
        told = true;
        String found = Spelling.count(slots, "slot");
        notes.accept(Notice.info("waiting for executors; there are " + found + " so far"));
      }
      Daemons.pause(SparkJobs.TICK);
      int latest = now();
      changed = latest == slots ? changed : System.nanoTime();
      slots = latest;
    }
  }

  /** The slots that the application has asked for; 0 if its settings do not say. */
  private int expected() {
    SparkConf conf = spark.getConf();
    Matcher local = LOCAL_CLUSTER.matcher(spark.master());
    if (local.matches()) {
      return Integer.parseInt(local.group(1)) * tasksOn(Integer.parseInt(local.group(2)));
    } else if (isDynamic(spark)) {
      return 0;
    }
    return spark.master().startsWith("spark:")
        ? tasksOn(conf.getInt("spark.cores.max", 0))
        : conf.getInt("spark.executor.instances", 0)
            * tasksOn(conf.getInt("spark.executor.cores", 1));
  }

  static boolean isDynamic(SparkContext spark) {
    return spark.getConf().getBoolean("spark.dynamicAllocation.enabled", false);
  }

  private int tasksOn(int cores) {
    return BigDecimal.valueOf(cores).divideToIntegralValue(taskCpus()).intValue();
  }

  /** From Spark 4.3 on, it may be a fraction. */
  private BigDecimal taskCpus() {
    return new BigDecimal(spark.getConf().get("spark.task.cpus", "1").strip());
  }

  /** Those of the task that this thread runs, rounded up. */
  @SuppressWarnings("deprecation") // Spark 3.5 has no other.
  public static int coresOfTask() {
    return TaskContext.get().cpus();
  }
}
