package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.train.Checkpoints;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A job's {@code checkpoint}.
 *
 * @param folder null for the one in the run folder
 * @param timing gives checkpoints the section's other settings
 */
public record CheckpointSection(
    boolean enabled, @Nullable Path folder, UnaryOperator<Checkpoints> timing) {
  /** Paths are relative to {@code jobFolder}. */
  static CheckpointSection read(Setting section, Path jobFolder) {
    Setting steps = section.get("every_steps");
    Setting time = section.get("every");
    Setting folder = section.get("dir");
    int everySteps = steps.isPresent() ? steps.count(1) : 0;
    Duration every = time.isPresent() ? time.checked(() -> Durations.parse(time.text())) : null;
    boolean atEpochEnd = section.get("at_epoch_end").flag(true);
    int keep = section.get("keep").count(1, 3);
    UnaryOperator<Checkpoints> timing =
        usual -> {
          Checkpoints counted = everySteps > 0 ? usual.everySteps(everySteps) : usual;
          return (every == null ? counted : counted.every(every)).atEpochEnd(atEpochEnd).keep(keep);
        };
    time.checked(() -> timing.apply(Checkpoints.in(jobFolder)));
    boolean enabled = section.get("enabled").flag(true);
    Path chosen =
        folder.isPresent()
            ? folder.checked(() -> DataFiles.resolve(jobFolder, folder.text()))
            : null;
    return new CheckpointSection(enabled, chosen, timing);
  }
}
