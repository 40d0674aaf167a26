package dev.lockstep.jobs.internal.report;

import dev.lockstep.train.Report;
import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/** Writes rank 0's reports as TensorBoard's scalars. */
final class TensorBoard {
  static final String FOLDER = "tensorboard";

  private final EventFile events;

  TensorBoard(Path runFolder, long stepsTaken) {
    events = new EventFile(runFolder.resolve(FOLDER), stepsTaken + 1);
  }

  /** The event files that we have written, and nobody else's. */
  static List<Path> filesIn(Path runFolder) {
    File[] ours =
        runFolder.resolve(FOLDER).toFile().listFiles((in, name) -> name.endsWith(".lockstep"));
    return ours == null ? List.of() : Arrays.stream(ours).map(File::toPath).toList();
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
