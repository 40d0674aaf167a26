package dev.lockstep.jobs.internal.report;

import dev.lockstep.train.Report;
import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** Writes rank 0's reports as TensorBoard's scalars. */
final class TensorBoard {
  static final String FOLDER = "tensorboard";

  private final EventFile events;

  TensorBoard(Path runFolder, long stepsTaken) {
    events = new EventFile(runFolder.resolve(FOLDER), stepsTaken + 1);
  }

  /** The event files that we have written, and nobody else's. */
  static List<Path> filesIn(Path runFolder) {
    return Stream.ofNullable(
            runFolder
                .resolve(FOLDER)
                .toFile()
                .listFiles((folder, name) -> name.endsWith(".lockstep")))
        .flatMap(Arrays::stream)
        .map(File::toPath)
        .toList();
  }

  /** {@code rate} is the learning rate of the stretch's last step. */
  void trained(String group, Report stretch, double rate, OptionalInt buffered) {
    Map<String, Double> values = new LinkedHashMap<>();
    stretch
        .metrics()
        .forEach(
            (name, value) -> {
              if (!name.startsWith("val_")) {
                values.put(group + "/" + name, value);
              }
            });
    values.put(group + "/learning_rate", rate);
    values.put(group + "/rows_per_second", stretch.rows() / stretch.seconds());
    buffered.ifPresent(samples -> values.put(group + "/buffered_samples", (double) samples));
    events.scalars(stretch.step(), values);
  }

  void validated(Report validation) {
    Map<String, Double> values = new LinkedHashMap<>();
    validation
        .metrics()
        .forEach((name, value) -> values.put(name.replaceFirst("^val_", "validation/"), value));
    events.scalars(validation.step(), values);
  }
}
