package dev.lockstep.jobs.internal.training;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.settings.InitialModel;
import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.TableGrowth;
import dev.lockstep.nn.LoadReport;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter.Piecewise;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The weights that a job starts from: those that it takes over from {@code model.init}, with tables
 * grown to its vocabularies; else those of pretrained encoders; and the rest as its seed gives
 * them. They make one complete file, so that ranks, servers and Spark's tasks all load it as they
 * would any other.
 */
final class FirstWeights implements AutoCloseable {
  /** The job's {@code model.init}, and its weights. */
  private record Earlier(InitialModel model, StoredTensors stored) {}

  private final @Nullable Earlier init;
  private final Features features;
  private final Features earlier;
  private final Module fresh;
  private final Map<String, TableGrowth> tables;
  private final PretrainedWeights pretrained;

  private FirstWeights(FittedJob fitted, @Nullable Earlier init) {
    this.init = init;
    ModelSpec spec = fitted.spec();
    features = spec.features();
    Features saved =
        init != null && init.model().hasEncoders() ? init.model().features() : features;
    earlier = kinds(saved).equals(kinds(features)) ? saved : features;
    Module made = ReplicaModels.make(spec.factory(), fitted.job().training().seed());
    // A table may be larger than this process's memory.
    fresh = spec.architecture().isUserCode() ? made : RemoteTable.detachAll(made);
    tables = TableGrowth.of(fresh, earlier);
    pretrained = new PretrainedWeights(fitted.job().pretrained(), fresh);
  }

  /**
   * What would be taken over from {@code model.init}. It reads no weight, and throws if the job
   * asks for more than fits.
   */
  static LoadReport report(FittedJob fitted) {
    return with(fitted, first -> first.plan(requireNonNull(first.init)));
  }

  static Path file(FittedJob fitted) {
    return with(fitted, FirstWeights::write);
  }

  private static <T> T with(FittedJob fitted, Function<FirstWeights, T> work) {
    InitialModel init = fitted.job().init();
    try (Scope scope = Scope.open();
        StoredTensors stored =
            init == null ? null : new StoredTensors(init.weights(), init.shards());
        FirstWeights first =
            new FirstWeights(
                fitted, init == null ? null : new Earlier(init, requireNonNull(stored)))) {
      return work.apply(first);
    }
  }

  @Override
  public void close() {
    pretrained.close();
    fresh.close();
  }

  private LoadReport plan(Earlier from) {
    Map<String, long[]> given = new LinkedHashMap<>();
    from.stored().names().forEach(name -> given.put(name, from.stored().shape(name)));
    Map<String, long[]> own = shapes();
    tables.forEach((name, table) -> requireNonNull(own.get(name))[0] = table.earlierRows());
    return from.model().plan(given, own, fresh);
  }

  private Map<String, long[]> shapes() {
    Map<String, long[]> shapes = new LinkedHashMap<>();
    fresh.parameters().forEach((name, parameter) -> shapes.put(name, parameter.shape()));
    fresh.buffers().forEach((name, buffer) -> shapes.put(name, buffer.tensor().shape()));
    return shapes;
  }

  private Path write() {
    Map<String, String> loaded = init == null ? Map.of() : plan(init).loaded();
    Map<String, long[]> shapes = shapes();
    Set<String> names = shapes.keySet();
    if (init != null
        && init.model().shards() == 0
        && earlier.toJson().equals(features.toJson())
        && init.stored().names().equals(names)
        && names.stream().allMatch(name -> name.equals(loaded.get(name)))) {
      return init.model().weights();
    }
    StringBuilder fingerprint =
        new StringBuilder(
            (init == null ? "" : Disk.identity(init.model().weights()))
                + features.toJson()
                + loaded);
    Map<String, Piecewise> weights = new LinkedHashMap<>();
    Tensors own = fresh.state();
    for (var named : shapes.entrySet()) {
      String name = named.getKey();
      String source = loaded.get(name);
      weights.put(
          name,
          source != null
              ? takenOver(requireNonNull(init).stored(), name, source)
              : pretrained
                  .find(name, named.getValue())
                  .orElseGet(() -> drawn(name, own, fingerprint)));
    }
    Cache.Entry entry =
        Cache.get(fingerprint + pretrained.fingerprint(), folder -> write(weights, folder));
    return entry.folder().resolve(ModelFiles.WEIGHTS);
  }

  private static void write(Map<String, Piecewise> weights, Path folder) {
    // Tables are drawn as they are written, on a stream that is not the caller's.
    ThreadRandom.withSeed(
        0, () -> SafetensorsWriter.write(folder.resolve(ModelFiles.WEIGHTS), weights));
  }

  private Piecewise takenOver(StoredTensors stored, String name, String source) {
    long[] shape = stored.shape(source);
    TableGrowth table = tables.get(name);
    if (table == null) {
      List<Long> sizes = Arrays.stream(shape).boxed().toList();
      return new Piecewise(stored.type(source), sizes, 1, whole -> stored.read(source));
    }
    int[] origins = table.origins();
    UnaryOperator<long[]> earlierRows =
        rows -> Arrays.stream(rows).map(row -> origins[(int) row]).toArray();
    return StoredTensors.ofRows(
        origins.length,
        shape[1],
        rows -> stored.rows(source, earlierRows.apply(rows)).to(DType.FLOAT32));
  }

  /** Adds the values to the fingerprint, since the user's code may be what decides them. */
  private Piecewise drawn(String name, Tensors own, StringBuilder fingerprint) {
    RemoteTable table = RemoteTable.in(fresh).get(name);
    if (table != null) {
      RemoteTable.Drawing drawing = table.drawing();
      fingerprint.append(name).append(drawing);
      List<Long> shape = List.of(drawing.rows(), drawing.width());
      return new Piecewise(DType.FLOAT32, shape, drawing.pieces(), drawing::piece);
    }
    Tensor value = own.get(name);
    UUID hash = UUID.nameUUIDFromBytes(value.toBytes());
    fingerprint.append(name).append(Arrays.toString(value.shape())).append(hash);
    return Piecewise.of(value.dtype(), value);
  }

  private static List<List<Object>> kinds(Features features) {
    return features.columns().stream()
        .map(column -> List.<Object>of(column.name(), column.getClass()))
        .toList();
  }
}
