package dev.lockstep.train.internal.checkpoint;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a {@code Checkpoints} says. It is changed only as a fresh {@link #copy}. */
public final class CheckpointSettings {
  public final Path folder;
  public long everySteps;
  public @Nullable Duration every;
  public boolean atEpochEnd = true;
  public int keep = 3;
  public boolean resume;
  public boolean onSignal = true;
  public @Nullable Path stopFile;
  public @Nullable Instant deadline;
  public Consumer<Path> afterEach = checkpoint -> {};
  public Map<String, byte[]> attachments = Map.of();

  public CheckpointSettings(Path folder) {
    this.folder = folder;
  }

  public CheckpointSettings copy() {
    CheckpointSettings copy = new CheckpointSettings(folder);
    copy.everySteps = everySteps;
    copy.every = every;
    copy.atEpochEnd = atEpochEnd;
    copy.keep = keep;
    copy.resume = resume;
    copy.onSignal = onSignal;
    copy.stopFile = stopFile;
    copy.deadline = deadline;
    copy.afterEach = afterEach;
    copy.attachments = attachments;
    return copy;
  }
}
