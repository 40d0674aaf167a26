package dev.lockstep.spark;

import dev.lockstep.internal.Require;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.prediction.Answers;
import dev.lockstep.spark.internal.saved.ObjectParam;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.StringArrayParam;
import org.jspecify.annotations.Nullable;

/** Reads the params of an estimator or a model. */
record ParamValues(ModelParams owner) {
  void setDefaults() {
    owner.setDefault(owner.predictionCol(), "prediction");
    owner.setDefault(owner.probabilityCol(), "probability");
    owner.setDefault(owner.rawPredictionCol(), "rawPrediction");
  }

  <T> Optional<T> find(Param<T> param) {
    return owner.isDefined(param)
        ? Optional.ofNullable(owner.getOrDefault(param))
        : Optional.empty();
  }

  List<String> list(StringArrayParam param) {
    return find(param).map(List::of).orElse(List.of());
  }

  /** An unset count is 0. */
  int count(IntParam param, int least) {
    return find(param)
        .map(value -> (int) Require.atLeast(param.name(), ((Number) value).longValue(), least))
        .orElse(0);
  }

  /** Null if the factory is not set. */
  <T> UserFactories.@Nullable Part<T> part(
      Param<Factory<? extends T>> param, Map<String, Object> config) {
    Factory<? extends T> factory = shipped(param);
    return factory == null
        ? null
        : (features, labels) -> factory.create(new FittedConfig(config, features, labels));
  }

  /** A value that must reach the executors. */
  private <T> @Nullable T shipped(Param<T> param) {
    Optional<T> value = find(param);
    value.ifPresent(((ObjectParam<T>) param)::serialise);
    return value.orElse(null);
  }

  Map<String, Object> config() {
    Map<String, ?> given = shipped(owner.config());
    return given == null ? Map.of() : new LinkedHashMap<>(given);
  }

  Answers answers() {
    return new Answers(
        owner.getOrDefault(owner.predictionCol()),
        owner.getOrDefault(owner.probabilityCol()),
        owner.getOrDefault(owner.rawPredictionCol()),
        thresholds());
  }

  private List<Double> thresholds() {
    Optional<double[]> each = find(owner.thresholds());
    // A default only shows the threshold that the model's label applies by itself.
    Optional<Double> one =
        find(owner.threshold())
            .filter(any -> owner.isSet(owner.threshold()))
            .map(Double.class::cast);
    Require.that(each.isEmpty() || one.isEmpty(), "give threshold or thresholds, not both");
    if (one.isPresent()) {
      double second = Require.fraction("threshold", one.get());
      return List.of(1 - second, second);
    }
    return Arrays.stream(each.orElse(new double[0])).boxed().toList();
  }
}
