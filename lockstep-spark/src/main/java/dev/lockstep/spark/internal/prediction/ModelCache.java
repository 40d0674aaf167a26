package dev.lockstep.spark.internal.prediction;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.saved.RunFiles;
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
  private static final Map<String, Held> MODELS = new LinkedHashMap<>(16, 0.75f, true);

  /** Each model, as often as it has been taken and not yet released. */
  private static final List<Object> IN_USE = new ArrayList<>();

  private record Held(Object model, Runnable free) {}

  private ModelCache() {}

  /**
   * The model stays loaded until it is {@linkplain #release released}. {@code key} stands for files
   * and code.
   */
  static LoadedModel take(String key, Broadcast<RunFiles> files, UserFactories code) {
    return (LoadedModel)
        take(
            key,
            files,
            saved -> {
              LoadedModel model = load(saved, code);
              return new Held(model, model.modules::close);
            });
  }

  /** Likewise. */
  static LoadedRecommender takeRecommender(String key, Broadcast<RunFiles> files) {
    return (LoadedRecommender)
        take(
            key,
            files,
            saved -> {
              LoadedRecommender model = LoadedRecommender.of(saved);
              return new Held(model, model::close);
            });
  }

  static synchronized void release(Object model) {
    IN_USE.remove(model);
    List<Held> idle =
        MODELS.values().stream().filter(each -> !IN_USE.contains(each.model())).toList();
    for (Held evicted : idle.subList(0, Math.max(0, idle.size() - KEPT_IDLE))) {
      MODELS.values().remove(evicted);
      evicted.free().run();
    }
  }

  private static synchronized Object take(
      String key, Broadcast<RunFiles> files, Function<SavedModel, Held> read) {
    Object model =
        MODELS
            .computeIfAbsent(
                key, unused -> files.value().unpacked(folder -> SavedModel.read(folder, read)))
            .model();
    IN_USE.add(model);
    return model;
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
