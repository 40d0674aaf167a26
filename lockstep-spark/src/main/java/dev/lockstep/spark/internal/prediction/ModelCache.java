package dev.lockstep.spark.internal.prediction;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.saved.RunFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.broadcast.Broadcast;

/** The models that an executor has loaded. Its tasks share them, and a few idle ones are kept. */
final class ModelCache {
  private static final int KEPT_IDLE = 2;

  /** The least recently used comes first. */
  private static final Map<String, LoadedModel> MODELS = new LinkedHashMap<>(16, 0.75f, true);

  /** Each model, as often as it has been taken and not yet released. */
  private static final List<LoadedModel> IN_USE = new ArrayList<>();

  private ModelCache() {}

  /**
   * The model stays loaded until it is {@linkplain #release released}. {@code key} stands for files
   * and code.
   */
  static synchronized LoadedModel take(String key, Broadcast<RunFiles> files, UserFactories code) {
    Function<Path, LoadedModel> read =
        folder -> SavedModel.read(folder, saved -> load(saved, code));
    LoadedModel model = MODELS.computeIfAbsent(key, unused -> files.value().unpacked(read));
    IN_USE.add(model);
    return model;
  }

  static synchronized void release(LoadedModel model) {
    IN_USE.remove(model);
    List<LoadedModel> idle =
        MODELS.values().stream().filter(each -> !IN_USE.contains(each)).toList();
    for (LoadedModel evicted : idle.subList(0, Math.max(0, idle.size() - KEPT_IDLE))) {
      MODELS.values().remove(evicted);
      evicted.modules.close();
    }
  }

  private static LoadedModel load(SavedModel saved, UserFactories code) {
    Setting root = saved.root();
    return new LoadedModel(
        saved,
        code.architecture()
            .map(custom -> custom.fit(ModelSpec.featuresOf(root), ModelSpec.labelsOf(root)))
            .orElseGet(() -> saved.spec(true)));
  }
}
