package dev.lockstep.spark;

import dev.lockstep.metrics.Metric;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.Schedule;
import dev.lockstep.spark.internal.saved.ObjectParam;
import dev.lockstep.train.Listener;
import dev.lockstep.train.TrainingStep;
import dev.lockstep.train.Validation;
import java.util.List;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.param.shared.HasWeightCol;
import org.apache.spark.sql.Dataset;

/**
 * An estimator's params, for grids and maps. Its model has them too. Only Lockstep implements this
 * interface.
 */
public interface EstimatorParams extends ModelParams, HasWeightCol {
  default StringArrayParam featureCols() {
    return new StringArrayParam(this, "featureCols", "the columns to learn from");
  }

  default StringArrayParam labelCols() {
    return new StringArrayParam(this, "labelCols", "the columns to predict");
  }

  @Override
  default Param<String> weightCol() {
    return new Param<>(
        uid(), "weightCol", "the column of how much each row counts; empty for none");
  }

  /** Scala's trait asks for it, to fill a field that these params do not need. Do not call it. */
  @Override
  default void org$apache$spark$ml$param$shared$HasWeightCol$_setter_$weightCol_$eq(
      Param<String> param) {}

  default Param<String> task() {
    return new Param<>(uid(), "task", "binary, multiclass or regression");
  }

  default IntParam epochs() {
    return new IntParam(uid(), "epochs", "how many passes to train for");
  }

  default IntParam batchSize() {
    return new IntParam(uid(), "batchSize", "the rows of one step, over all workers");
  }

  default LongParam seed() {
    return new LongParam(uid(), "seed", "decides the first weights and the order of the rows");
  }

  default DoubleParam validationFraction() {
    return new DoubleParam(
        uid(), "validationFraction", "the share of the rows that validates instead of training");
  }

  default Param<String> validationIndicatorCol() {
    return new Param<>(
        uid(), "validationIndicatorCol", "a boolean column that is true in the rows that validate");
  }

  default Param<Dataset<?>> validationData() {
    return new ObjectParam<>(uid(), "validationData", "rows to validate on");
  }

  default Param<String> job() {
    return new Param<>(uid(), "job", "the YAML text of a job");
  }

  default Param<String> jobFile() {
    return new Param<>(uid(), "jobFile", "the path of a job file, in place of job");
  }

  default StringArrayParam settings() {
    return new StringArrayParam(this, "settings", "changes to the job, such as optimizer.lr=0.01");
  }

  default Param<Factory<? extends Optimizer>> optimizerFactory() {
    return new ObjectParam<>(uid(), "optimizerFactory", "makes the optimizer");
  }

  default Param<Factory<? extends Schedule>> scheduleFactory() {
    return new ObjectParam<>(uid(), "scheduleFactory", "makes the learning rate's schedule");
  }

  default Param<Factory<? extends LossFunction>> lossFactory() {
    return new ObjectParam<>(uid(), "lossFactory", "makes each label's loss");
  }

  default Param<Factory<? extends List<? extends Metric>>> metricsFactory() {
    return new ObjectParam<>(uid(), "metricsFactory", "makes each label's metrics");
  }

  default Param<Factory<? extends TrainingStep>> trainingStepFactory() {
    return new ObjectParam<>(
        uid(), "trainingStepFactory", "makes the way from a batch to its loss, in place of a loss");
  }

  default Param<Factory<? extends Validation>> validationFactory() {
    return new ObjectParam<>(
        uid(), "validationFactory", "makes a validation, in place of the loss and metrics");
  }

  default Param<Factory<? extends List<? extends Listener>>> listenersFactory() {
    return new ObjectParam<>(uid(), "listenersFactory", "makes each rank's listeners");
  }

  default IntParam workers() {
    return new IntParam(uid(), "workers", "how many tasks train together");
  }

  default Param<String> hosts() {
    return new Param<>(
        uid(), "hosts", "hands the training over to ranks outside Spark, on the executors' hosts");
  }

  default Param<String> launcher() {
    return new Param<>(uid(), "launcher", "what starts the ranks on the hosts: ssh or mpi");
  }

  default StringArrayParam launcherOptions() {
    return new StringArrayParam(this, "launcherOptions", "arguments for ssh or mpirun");
  }

  default Param<String> stagingDir() {
    return new Param<>(
        uid(), "stagingDir", "the folder on each executor's host that the blocks go into");
  }

  default IntParam blockBytes() {
    return new IntParam(uid(), "blockBytes", "the size of a block");
  }

  default Param<String> checkpointDir() {
    return new Param<>(
        uid(), "checkpointDir", "a Hadoop path under which each fit keeps its checkpoints");
  }

  default Param<String> resumeFrom() {
    return new Param<>(
        uid(), "resumeFrom", "the folder of an earlier fit's checkpoints, to go on from");
  }

  default IntParam maxRestarts() {
    return new IntParam(uid(), "maxRestarts", "how often training starts again after a failure");
  }

  default Param<String> startTimeout() {
    return new Param<>(
        uid(),
        "startTimeout",
        "how long to wait for executors, and for slots that other jobs hold");
  }

  default BooleanParam verbose() {
    return new BooleanParam(
        uid(),
        "verbose",
        "whether progress goes to the driver's standard error, rather than to SLF4J");
  }

  /** The first of {@link #featureCols}, or else {@code features}. */
  default String getFeaturesCol() {
    return new ParamValues(this).list(featureCols()).stream().findFirst().orElse("features");
  }

  /** The first of {@link #labelCols}, or else {@code label}. */
  default String getLabelCol() {
    return new ParamValues(this).list(labelCols()).stream().findFirst().orElse("label");
  }
}
