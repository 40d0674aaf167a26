package dev.lockstep.jobs.internal.report;

import dev.lockstep.train.Report;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** Writes rank 0's reports as TensorBoard's scalars. */
final class TensorBoard {
  static final String FOLDER = "tensorboard";

  private final EventFile events;

  /** Each {@code fold} of a cross-validation is a run of its own to TensorBoard. */
  TensorBoard(Path runFolder, int fold, long stepsTaken) {
    events =
        new EventFile(CheckpointFolder.ofFold(runFolder.resolve(FOLDER), fold), stepsTaken + 1);
  }

  /** The event files that we have written, and nobody else's. */
  static List<Path> filesIn(Path runFolder) {
    Path folder = runFolder.resolve(FOLDER);
    return Stream.concat(Stream.of(folder), CheckpointFolder.foldsIn(folder).stream())
        .map(run -> run.toFile().listFiles((in, name) -> name.endsWith(".lockstep")))
        .filter(Objects::nonNull)
        .flatMap(Arrays::stream)
        .map(File::toPath)
        .toList();
  }

  /** {@code rate} is the learning rate of the period's last step. */
  void trained(String group, Report period, double rate, OptionalInt buffered) {
    Map<String, Double> values = new LinkedHashMap<>();
    period.metrics().forEach((name, value) -> values.put(group + "/" + name, value));
    values.keySet().removeIf(tag -> tag.startsWith(group + "/val_"));
    values.put(group + "/learning_rate", rate);
    values.put(group + "/rows_per_second", period.rows() / period.seconds());
    buffered.ifPresent(samples -> values.put(group + "/buffered_samples", (double) samples));
    events.scalars(period.step(), values);
  }

  void validated(Report validation) {
    Map<String, Double> values = new LinkedHashMap<>();
    validation
        .metrics()
        .forEach((name, value) -> values.put(name.replaceFirst("^val_", "validation/"), value));
    events.scalars(validation.step(), values);
  }
}
