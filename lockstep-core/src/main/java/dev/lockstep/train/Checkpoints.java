package dev.lockstep.train;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.train.internal.checkpoint.CheckpointSettings;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Where and when a trainer, or a loop on {@link Replicas}, saves its whole state, and whether it
 * goes on from there. Immutable. By default it saves at the end of each epoch, and keeps the last
 * three and the best.
 *
 * <pre>{@code
 * Trainer.builder().checkpoints(Checkpoints.in(folder).every(Duration.ofMinutes(10)).resume(true))
 * }</pre>
 *
 * <p>Only rank 0 reads and writes the folder. A run that is asked to suspend, by a signal, the stop
 * file, the deadline or {@link Training#suspend}, saves and then throws {@link
 * dev.lockstep.StoppedException} on every rank.
 */
public final class Checkpoints {
  final CheckpointSettings settings;

  private Checkpoints(CheckpointSettings settings) {
    this.settings = settings;
  }

  /** A folder for this run alone. One that holds checkpoints already is refused unless resumed. */
  public static Checkpoints in(Path folder) {
    return new Checkpoints(new CheckpointSettings(folder));
  }

  public Checkpoints everySteps(long steps) {
    return with(copy -> copy.everySteps = Require.atLeast("every_steps", steps, 1));
  }

  /** Saves after the first step that ends this long after the last checkpoint. */
  public Checkpoints every(Duration period) {
    Require.that(period.toMillis() > 0, "the time between checkpoints must be positive");
    return with(copy -> copy.every = period);
  }

  /** The end of the last epoch is saved either way. */
  public Checkpoints atEpochEnd(boolean save) {
    return with(copy -> copy.atEpochEnd = save);
  }

  /** How many of the newest are kept, besides the one with the best validation. */
  public Checkpoints keep(int count) {
    return with(copy -> copy.keep = Require.positive("keep", count));
  }

  /** Goes on from the newest sound checkpoint, if there is one. A restarted job always does. */
  public Checkpoints resume(boolean resume) {
    return with(copy -> copy.resume = resume);
  }

  /** By default SIGINT and SIGTERM suspend the run while it trains, and do not end the JVM. */
  public Checkpoints suspendOnSignal(boolean suspend) {
    return with(copy -> copy.onSignal = suspend);
  }

  /** Suspends the run when this file appears, and removes the file. */
  public Checkpoints suspendOnFile(Path file) {
    return with(copy -> copy.stopFile = file);
  }

  public Checkpoints suspendAt(Instant deadline) {
    return with(copy -> copy.deadline = deadline);
  }

  /**
   * Gives each checkpoint's folder to {@code action} once it is durable, such as to copy it to
   * other storage. Training goes on meanwhile, but the next save waits. An exception ends the run.
   */
  public Checkpoints afterEach(Consumer<Path> action) {
    return with(copy -> copy.afterEach = action);
  }

  /**
   * Stores a file of yours in every checkpoint, such as the preprocessing that the run was fitted
   * with. Its name is of letters, digits, {@code _} and {@code -}, and then an extension.
   */
  public Checkpoints attach(String name, byte[] content) {
    Require.that(
        StoredCheckpoint.isFree(name),
        Spelling.quote(name) + " cannot name a file in a checkpoint");
    Map<String, byte[]> all = new TreeMap<>(settings.attachments);
    all.put(name, content.clone());
    return with(copy -> copy.attachments = all);
  }

  private Checkpoints with(Consumer<CheckpointSettings> change) {
    CheckpointSettings copy = settings.copy();
    change.accept(copy);
    return new Checkpoints(copy);
  }
}
