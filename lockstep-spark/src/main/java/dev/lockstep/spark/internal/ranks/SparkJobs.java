package dev.lockstep.spark.internal.ranks;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.model.internal.cells.BadCell;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import org.apache.spark.api.java.JavaFutureAction;

/** Waits for Spark's jobs, and reads their failures. */
public final class SparkJobs {
  static final Duration TICK = Duration.ofMillis(100);

  private static final Pattern CANCELLED =
      Pattern.compile("(?s)(\\[\\w+\\] )?Job \\d+ cancelled.*|Job cancelled because.*");

  private SparkJobs() {}

  /** Returns the job's result. An interrupt cancels it. */
  public static <T> T await(JavaFutureAction<T> job) {
    try {
      return job.get();
    } catch (InterruptedException e) {
      job.cancel(true);
      throw interrupted(e);
    } catch (ExecutionException e) {
      throw explained(Objects.requireNonNullElse(e.getCause(), e));
    }
  }

  /** Why a job that has ended failed; empty if it did not, or if we cancelled it. */
  static Optional<Throwable> failureOf(JavaFutureAction<?> job) {
    try {
      job.get(0, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      return Optional.ofNullable(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (TimeoutException | java.util.concurrent.CancellationException e) {
      // Neither is the job's own failure.
    }
    return Optional.empty();
  }

  static boolean isCancellation(Throwable thrown) {
    return CANCELLED.matcher(String.valueOf(thrown.getMessage())).matches();
  }

  /** Our own complaint, if a task threw one, without Spark's pages around it. */
  static LockstepException explained(Throwable thrown) {
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      if (cause instanceof BadInputException || cause instanceof BadCell) {
        return new BadInputException(String.valueOf(cause.getMessage()));
      }
    }
    String what = isCancellation(thrown) ? "training was cancelled: " : "a Spark job failed: ";
    return new LockstepException(what + firstLine(thrown), thrown);
  }

  static String firstLine(Throwable thrown) {
    String message = Objects.requireNonNullElse(thrown.getMessage(), thrown.toString());
    return message.lines().findFirst().orElse("");
  }

  static LockstepException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new LockstepException(
        "training was cancelled: the driver's thread was interrupted", cause);
  }
}
