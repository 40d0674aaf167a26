package dev.lockstep.launch;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Blocks;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.launch.internal.Call;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.Fit;
import dev.lockstep.train.History;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A rank's part of {@link Launch#fit}. Two system properties say where its folders lie on this
 * host.
 *
 * @param inputs the names of a batch's inputs, whose order blocks do not keep
 */
record RemoteFit(RankFunction<Trainer.Builder> trainer, List<String> inputs, boolean validated)
    implements RankFunction<History> {
  static final String START = "start.safetensors";
  static final String TRAINED = "trained.safetensors";

  private static final String TRAIN = "train";
  private static final String VALIDATION = "validation";
  private static final long BLOCK_BYTES = 64 << 20;
  private static final int MOST_BLOCK_ROWS = 1 << 16;

  /** Writes what the ranks need into {@code folder}. */
  static RemoteFit stage(
      RankFunction<Trainer.Builder> trainer,
      Module model,
      Dataset train,
      @Nullable Dataset validation,
      Path folder) {
    try (Scope scope = Scope.open()) {
      Safetensors.write(folder.resolve(START), model.state());
    }
    List<String> inputs = stage(train, TRAIN, folder);
    if (validation != null) {
      List<String> classes = train.classes();
      stage(classes.isEmpty() ? validation : validation.withClasses(classes), VALIDATION, folder);
    }
    return new RemoteFit(trainer, inputs, validation != null);
  }

  @Override
  public History apply(Rank rank) throws Exception {
    Path folder = Path.of(System.getProperty(Call.IN_PROPERTY));
    Trainer.Builder builder = trainer.apply(rank).communicator(rank.communicator());
    Trainer built = builder.initialWeights(folder.resolve(START)).build();
    Dataset train = open(folder.resolve(TRAIN));
    try (Fit fit =
            validated ? built.fit(train, open(folder.resolve(VALIDATION))) : built.fit(train);
        Scope scope = Scope.open()) {
      if (rank.communicator().rank() == 0) {
        Safetensors.write(
            Path.of(System.getProperty(Call.OUT_PROPERTY), TRAINED), fit.model().module().state());
      }
      return fit.history();
    }
  }

  private Dataset open(Path blocks) {
    return Blocks.open(blocks).map(this::inOrder);
  }

  private Batch inOrder(Batch batch) {
    Map<String, Tensor> ordered = new LinkedHashMap<>();
    inputs.forEach(name -> ordered.put(name, batch.inputs().get(name)));
    return new Batch(Tensors.of(ordered), batch.labels());
  }

  /** Returns the names of the inputs. */
  private static List<String> stage(Dataset data, String part, Path folder) {
    Require.that(
        data.size() > 0, "the " + (part.equals(TRAIN) ? "training" : part) + " data has no rows");
    Disk.createFolder(folder.resolve(part));
    try (Scope scope = Scope.open()) {
      Batch first = data.read(new long[] {0});
      long rowBytes =
          first.tensors().stream().mapToLong(each -> each.numel() * each.dtype().bytes()).sum();
      long rows = Math.min(MOST_BLOCK_ROWS, BLOCK_BYTES / Math.max(1, rowBytes));
      BatchPlan blocks = BatchPlan.inOrder(data.size(), (int) Math.max(1, rows));
      for (long block = 0; block < blocks.stepsPerEpoch(); block++) {
        scope.clear();
        String name = String.format(Locale.ROOT, "%09d.safetensors", block);
        Blocks.write(folder.resolve(part).resolve(name), data.read(blocks.rows(0, block)));
      }
      return List.copyOf(first.inputs().asMap().keySet());
    }
  }
}
