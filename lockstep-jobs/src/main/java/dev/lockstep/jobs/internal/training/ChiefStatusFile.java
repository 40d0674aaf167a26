package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Training;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A file in which the chief says that training goes on, and how it ended. An evaluator reads it.
 * The chief never waits for one, and need not know that there is one.
 */
final class ChiefStatusFile implements Listener, AutoCloseable {
  private static final Duration PERIOD = Duration.ofSeconds(1);
  private static final String ENDED = "ended";

  /**
   * What the chief last said.
   *
   * @param folder null until training has started
   * @param failure null unless it has ended badly
   */
  record Status(@Nullable Path folder, boolean ended, @Nullable Failure failure) {}

  /** The evaluator's end. */
  static final class Reader {
    private final Path file;
    private final Duration startTimeout;
    private final Duration silence;
    private final long startedAt = ManagementFactory.getRuntimeMXBean().getStartTime();
    private final String first;
    private String last;
    private long changedAt = RunningTime.now();

    Reader(Path file, Variables variables) {
      this.file = file;
      startTimeout = variables.startTimeout();
      // A network file system shows another host's change late.
      silence = variables.heartbeatTimeout().multipliedBy(4);
      first = text();
      last = first;
    }

    /**
     * An end that is older than this process may be an earlier run's, so it counts only once no
     * chief has come in time.
     */
    Status read() {
      String text = text();
      if (!text.equals(last)) {
        last = text;
        changedAt = RunningTime.now();
      }
      JsonNode json = Json.parse(text);
      boolean current = !text.equals(first) || json.path("time").asLong() >= startedAt;
      boolean late = RunningTime.hasPassed(current ? silence : startTimeout, changedAt);
      boolean ended = json.path(ENDED).asBoolean() && (current || late);
      if (late && !ended) {
        throw new LockstepException(
            current
                ? "the chief has not written to "
                    + file
                    + " for "
                    + Durations.spell(silence)
                    + ": it is dead, frozen or cut off"
                : "no chief has written to "
                    + file
                    + " within "
                    + Durations.spell(startTimeout)
                    + ". An evaluator must see the chief's run folder, at the same path.");
      }
      return new Status(
          json.has("folder") && (current || ended) ? Path.of(json.path("folder").asText()) : null,
          ended,
          ended && json.has("failure") ? Failure.fromJson(json.path("failure")) : null);
    }

    /** Once the end has been read. */
    void remove() {
      Disk.deleteFolder(file);
    }

    private String text() {
      try {
        return Files.readString(file);
      } catch (IOException absent) {
        return "{}";
      }
    }
  }

  private final Path file;
  private final TrainingRun run;
  private final ObjectNode state = Json.object();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private volatile @Nullable Training training;

  ChiefStatusFile(Path file, TrainingRun run) {
    this.file = file;
    this.run = run;
    Disk.createFolder(file.resolveSibling(""));
    Daemons.start(
        "chief-status",
        () -> {
          do {
            write();
            Training started = training;
            if (started != null && Files.exists(run.folder().resolve(Evaluator.ENOUGH))) {
              started.stop();
            }
          } while (!Daemons.endsWithin(closed, PERIOD.dividedBy(4)));
        });
  }

  /** It is the same for all tasks of one job, and differs between jobs that run at once. */
  static Path fileOf(Path folder, Roles roles, Variables variables) {
    String job = roles.tasks().get(0).address() + variables.text(Variables.JOB_ID);
    return folder.resolve(".lockstep-chief-" + Integer.toHexString(job.hashCode()));
  }

  /** Runs the chief's work, and notes how it ends. */
  Path during(Supplier<Path> work) {
    try {
      return work.get();
    } catch (RuntimeException | Error e) {
      synchronized (this) {
        state.set("failure", Failure.of(e, 0, "").toJson());
      }
      throw e;
    }
  }

  @Override
  public synchronized void onStart(Training started) {
    state.put("folder", run.folder().toString());
    training = started;
  }

  @Override
  public synchronized void close() {
    state.put(ENDED, true);
    write();
    closed.complete(true);
  }

  private synchronized void write() {
    if (closed.isDone()) {
      return;
    }
    try {
      Path draft = file.resolveSibling(file.getFileName() + ".new");
      Files.writeString(draft, state.put("time", Instant.now().toEpochMilli()).toString());
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      LoggerFactory.getLogger(ChiefStatusFile.class).debug("an evaluator will miss a beat", e);
    }
  }
}
