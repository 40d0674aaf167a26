package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Heartbeat;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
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
    private final Membership.Peer chief;
    private final Membership membership = new Membership(failure -> loss = failure);
    private final long startedAt = ManagementFactory.getRuntimeMXBean().getStartTime();
    private final String first;
    private String last = "";
    private @Nullable Failure loss;

    Reader(Path file, Variables variables) {
      this.file = file;

      // A network file system shows another host's change late.
      Duration patience = variables.heartbeatTimeout().multipliedBy(4);
      String name = "the chief, which writes to " + file + ",";
      chief = Membership.Peer.unconnected(0, name, patience, Membership.Policy.FAIL_ALL);
      membership.expect(chief, variables.startTimeout());
      first = text();
    }

    /**
     * An end that is older than this process may be an earlier run's, so it counts only once no
     * chief has come in time.
     */
    Status read() {
      String text = text();
      JsonNode json = Json.parse(text);
      boolean current = !text.equals(first) || json.path("time").asLong() >= startedAt;
      if (current && !text.equals(last)) {
        last = text;
        loss = null;
        membership.heard(chief);
      }
      membership.check();
      boolean ended = json.path(ENDED).asBoolean() && (current || loss != null);
      if (loss != null && !ended) {
        String advice = " An evaluator must see the chief's run folder, at the same path.";
        throw new LockstepException(loss.message() + (current ? "" : advice));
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
  private final JobRun run;
  private final ObjectNode state = Json.object();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private volatile @Nullable Training training;

  ChiefStatusFile(Path file, JobRun run) {
    this.file = file;
    this.run = run;
    Disk.createFolder(file.resolveSibling(""));
    Heartbeat.start("chief-status", closed, this::beat);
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

  private void beat() {
    write();
    Training started = training;
    if (started != null && Files.exists(run.folder().resolve(Evaluator.ENOUGH))) {
      started.stop();
    }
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
