package dev.lockstep.spark;

import dev.lockstep.nn.Module;
import dev.lockstep.spark.internal.saved.ObjectParam;
import java.util.Map;
import org.apache.spark.ml.param.DoubleArrayParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;

/** The params that decide what a model predicts. Only Lockstep implements this interface. */
public interface ModelParams extends Params {
  default Param<String> predictionCol() {
    return new Param<>(
        uid(), "predictionCol", "the added column with the likeliest class, or the number");
  }

  default Param<String> probabilityCol() {
    return new Param<>(
        uid(), "probabilityCol", "the added column with a vector of each class's probability");
  }

  default Param<String> rawPredictionCol() {
    return new Param<>(
        uid(),
        "rawPredictionCol",
        "another column with that vector, for the evaluators that read it");
  }

  default DoubleParam threshold() {
    return new DoubleParam(
        uid(), "threshold", "of two classes, the probability above which the second is predicted");
  }

  default DoubleArrayParam thresholds() {
    return new DoubleArrayParam(
        this,
        "thresholds",
        "what each class's probability is divided by, to choose the prediction");
  }

  default Param<Map<String, ?>> config() {
    return new ObjectParam<>(uid(), "config", "serialisable values for the factories");
  }

  default Param<Factory<? extends Module>> modelFactory() {
    return new ObjectParam<>(
        uid(), "modelFactory", "builds the module, in place of the job's model");
  }

  /** The one that was set, or else the one that a model was saved with, or else 0.5. */
  default double getThreshold() {
    return isDefined(threshold()) ? (Double) getOrDefault(threshold()) : 0.5;
  }

  default String getPredictionCol() {
    return getOrDefault(predictionCol());
  }

  default String getProbabilityCol() {
    return getOrDefault(probabilityCol());
  }

  default String getRawPredictionCol() {
    return getOrDefault(rawPredictionCol());
  }
}
