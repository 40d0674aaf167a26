package dev.lockstep.spark.internal.prediction;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ModulePool;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.saved.RunFiles;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.spark.broadcast.Broadcast;

/** The models that an executor has loaded. Its tasks share them, and a few idle ones are kept. */
final class ModelCache {
  private static final int KEPT_IDLE = 2;

  /** The least recently used comes first. */
  private static final Map<String, Loaded> MODELS = new LinkedHashMap<>(16, 0.75f, true);

  static final class Loaded {
    final ModelSpec spec;
    final ModulePool module;
    final UnaryOperator<Chunk> clean;
    final Inference inference;
    private int users;

    private Loaded(SavedModel saved, UserFactories code) {
      Setting root = saved.root();
      spec =
          code.architecture()
              .map(custom -> custom.fit(ModelSpec.featuresOf(root), ModelSpec.labelsOf(root)))
              .orElseGet(() -> saved.spec(true));
      clean = new Cleaning(root.get("job").get("data")).of(spec.features().names());
      inference = new Inference(spec, null);
      module = spec.pool(saved.load(spec.factory().get()));
    }
  }

  private ModelCache() {}

  /**
   * The model stays loaded until it is {@linkplain #release released}. {@code key} stands for files
   * and code.
   */
  static synchronized Loaded take(String key, Broadcast<RunFiles> files, UserFactories code) {
    Loaded model =
        MODELS.computeIfAbsent(
            key,
            unused ->
                files
                    .value()
                    .unpacked(folder -> SavedModel.read(folder, saved -> new Loaded(saved, code))));
    model.users++;
    return model;
  }

  static synchronized void release(Loaded model) {
    model.users--;
    List<Loaded> idle = MODELS.values().stream().filter(each -> each.users == 0).toList();
    for (Loaded evicted : idle.subList(0, Math.max(0, idle.size() - KEPT_IDLE))) {
      MODELS.values().remove(evicted);
      evicted.module.close();
    }
  }
}
