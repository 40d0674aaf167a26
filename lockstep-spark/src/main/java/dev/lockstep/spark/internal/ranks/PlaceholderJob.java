package dev.lockstep.spark.internal.ranks;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Daemons;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A Spark job of one idle task. It stands for work outside Spark, so that cancelling it ends that.
 */
final class PlaceholderJob implements AutoCloseable {
  private final DriverEndpoint endpoint;
  private final JavaFutureAction<Void> job;

  PlaceholderJob(SparkContext spark) {
    endpoint = new DriverEndpoint(spark, (link, request) -> link.receive(Duration.ZERO));
    DriverEndpoint.Address driver = endpoint.address();
    job =
        JavaSparkContext.fromSparkContext(spark)
            .parallelize(List.of(0), 1)
            .foreachAsync(nothing -> idle(driver));
  }

  /** Runs {@code work} on another thread, and interrupts it if the job or this thread is ended. */
  void run(Runnable work) {
    ExecutorService thread = Executors.newSingleThreadExecutor(Daemons.named("launch"));
    CompletableFuture<Void> done = CompletableFuture.runAsync(work, thread);
    thread.shutdown();
    while (!Daemons.endsWithin(done, SparkJobs.TICK)) {
      boolean interrupted = Thread.interrupted();
      Optional<Throwable> cancelled = SparkJobs.failureOf(job).filter(SparkJobs::isCancellation);
      if (interrupted || cancelled.isPresent()) {
        thread.shutdownNow();
        Daemons.endsWithin(done, Duration.ofSeconds(30));
        throw interrupted
            ? SparkJobs.interrupted(new InterruptedException())
            : SparkJobs.explained(cancelled.get());
      }
    }
    Daemons.result(done);
  }

  /** The task ends with its connection, or at once if it has yet to start. */
  @Override
  public void close() {
    endpoint.close();
  }

  private static void idle(DriverEndpoint.Address driver) {
    try (Link link = driver.call(Link.message("idle"))) {
      while (!TaskContext.get().isInterrupted()) {
        try {
          link.receive(SparkJobs.TICK);
        } catch (SocketTimeoutException e) {
          // Time to look for a cancellation again.
        }
      }
    } catch (IOException | LockstepException e) {
      // The work is over.
    }
  }
}
