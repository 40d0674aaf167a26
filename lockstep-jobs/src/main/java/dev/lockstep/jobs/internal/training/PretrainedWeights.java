package dev.lockstep.jobs.internal.training;

import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.settings.PretrainedColumns;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.model.internal.encoders.Pretrained;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter.Piecewise;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The weights that a model's encoders take from their pretrained files. A file is opened when it is
 * first needed.
 */
final class PretrainedWeights implements AutoCloseable {
  private final PretrainedColumns columns;
  private final Map<String, ColumnEncoder> encoders;
  private final Map<Path, StoredTensors> files = new LinkedHashMap<>();

  PretrainedWeights(PretrainedColumns columns, Module model) {
    this.columns = columns;
    encoders = ColumnEncoder.in(model);
  }

  /**
   * Empty unless this weight or buffer of the model is pretrained. It throws if the file lacks it.
   */
  Optional<Piecewise> find(String name, long[] shape) {
    for (var named : encoders.entrySet()) {
      String prefix = named.getKey() + ".";
      if (name.startsWith(prefix) && named.getValue() instanceof Pretrained network) {
        String column = named.getValue().column.name();
        String own = name.substring(prefix.length());
        return columns
            .pathOf(column)
            .flatMap(path -> columns.checked(column, () -> find(network, path, own, shape)));
      }
    }
    return Optional.empty();
  }

  private Optional<Piecewise> find(Pretrained network, Path path, String own, long[] shape) {
    StoredTensors stored =
        files.computeIfAbsent(network.weightsAt(path), file -> new StoredTensors(file, 0));
    return network.storedName(own, stored.names()).map(source -> piecewise(stored, source, shape));
  }

  private static Piecewise piecewise(StoredTensors stored, String source, long[] shape) {
    stored.requireShape(source, shape);
    List<Long> sizes = Arrays.stream(shape).boxed().toList();
    return new Piecewise(stored.type(source), sizes, 1, whole -> stored.read(source));
  }

  /** Changes with the files that have been opened. */
  String fingerprint() {
    return files.keySet().stream().map(Disk::identity).collect(Collectors.joining());
  }

  @Override
  public void close() {
    files.values().forEach(StoredTensors::close);
  }
}
