package dev.lockstep.spark;

import dev.lockstep.nn.Module;
import dev.lockstep.spark.internal.ObjectParam;
import java.util.Map;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;

/** The params that an estimator passes on to its model. Only Lockstep implements this interface. */
public interface ModelParams extends Params {
  default Param<String> predictionCol() {
    return new Param<>(
        uid(), "predictionCol", "the added column with the likeliest class, or the number");
  }

  default Param<String> probabilityCol() {
    return new Param<>(
        uid(),
        "probabilityCol",
        "the added column with the probability of the positive class, or else of the likeliest");
  }

  default Param<String> rawPredictionCol() {
    return new Param<>(
        uid(), "rawPredictionCol", "the added column with a vector of each class's probability");
  }

  default Param<Map<String, ?>> config() {
    return new ObjectParam<>(uid(), "config", "serialisable values for the factories");
  }

  default Param<Factory<? extends Module>> modelFactory() {
    return new ObjectParam<>(
        uid(), "modelFactory", "builds the module, in place of the job's model");
  }
}
