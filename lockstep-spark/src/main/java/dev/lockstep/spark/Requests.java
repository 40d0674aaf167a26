package dev.lockstep.spark;

import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.Launcher;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.fit.Request;
import dev.lockstep.spark.internal.ranks.Barrier;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.ml.param.Param;
import org.jspecify.annotations.Nullable;

/** Turns an estimator's params into a request, and checks each. */
final class Requests {
  private static final int MOST_BLOCK_BYTES = 1 << 30;

  private final EstimatorParams params;
  private final ParamValues values;

  Requests(EstimatorParams params) {
    this.params = params;
    values = new ParamValues(params);
  }

  Request read() {
    Map<String, Object> keys = new LinkedHashMap<>();
    values
        .find(params.labelCols())
        .ifPresent(names -> keys.put("data.label", names.length == 1 ? names[0] : List.of(names)));
    values
        .find(params.weightCol())
        .filter(name -> !name.isEmpty())
        .ifPresent(name -> keys.put("data.weight", name));
    values.find(params.task()).ifPresent(task -> keys.put("task", task));
    values.find(params.epochs()).ifPresent(epochs -> keys.put("train.epochs", epochs));
    values.find(params.batchSize()).ifPresent(rows -> keys.put("train.batch_size", rows));
    values.find(params.seed()).ifPresent(seed -> keys.put("train.seed", seed));
    values.find(params.validationFraction()).ifPresent(share -> keys.put("data.validation", share));
    return new Request(
        text(params.job()),
        text(params.jobFile()),
        values.list(params.settings()),
        keys,
        values.list(params.featureCols()),
        values.find(params.validationData()).orElse(null),
        text(params.validationIndicatorCol()),
        code(),
        where());
  }

  private UserFactories code() {
    Map<String, Object> config = values.config();
    return new UserFactories(
        values.part(params.modelFactory(), config),
        values.part(params.optimizerFactory(), config),
        values.part(params.scheduleFactory(), config),
        values.part(params.lossFactory(), config),
        values.part(params.metricsFactory(), config),
        values.part(params.trainingStepFactory(), config),
        values.part(params.validationFactory(), config),
        values.part(params.listenersFactory(), config));
  }

  private Request.Where where() {
    String launcher = values.find(params.launcher()).orElse("ssh");
    Require.that(
        launcher.matches("ssh|mpi"),
        "launcher must be ssh or mpi, not " + Spelling.quote(launcher));
    String[] options = values.list(params.launcherOptions()).toArray(String[]::new);
    int blockBytes = values.count(params.blockBytes(), 1);
    Require.that(
        blockBytes <= MOST_BLOCK_BYTES,
        "blockBytes must be at most " + MOST_BLOCK_BYTES + ", not " + blockBytes);
    Optional<String> timeout = values.find(params.startTimeout());
    return new Request.Where(
        values.count(params.workers(), 1),
        text(params.hosts()),
        launcher.equals("ssh") ? Launcher.ssh(options) : Launcher.mpi(options),
        values.count(params.maxRestarts(), 0),
        timeout.map(Durations::parse).orElse(Barrier.USUAL_START_TIMEOUT),
        text(params.stagingDir()),
        blockBytes,
        text(params.checkpointDir()),
        text(params.resumeFrom()));
  }

  private @Nullable String text(Param<String> param) {
    return values.find(param).orElse(null);
  }
}
