package dev.lockstep.spark;

import dev.lockstep.jobs.internal.staging.BlockWriter;
import dev.lockstep.metrics.Metric;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.Schedule;
import dev.lockstep.spark.internal.fit.SparkFit;
import dev.lockstep.spark.internal.saved.SavedParams;
import dev.lockstep.spark.internal.saved.Trust;
import dev.lockstep.train.Listener;
import dev.lockstep.train.TrainingStep;
import dev.lockstep.train.Validation;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;
import org.slf4j.LoggerFactory;

/**
 * Trains a network on a DataFrame, on the application's executors. With no params but the label, it
 * does what {@code lockstep train} does with a job that names only that.
 *
 * <pre>{@code
 * LockstepModel model = new LockstepEstimator().setLabelCol("income").fit(people);
 * model.transform(others).select("prediction", "probability").show();
 * }</pre>
 */
public final class LockstepEstimator extends Estimator<LockstepModel>
    implements EstimatorParams, MLWritable {
  private static final long serialVersionUID = 1;

  private final String uid;

  public LockstepEstimator() {
    this(newUid());
  }

  public LockstepEstimator(String uid) {
    this.uid = uid;
    new ParamValues(this).setDefaults();
    setDefault(maxRestarts(), 3);
    setDefault(blockBytes(), BlockWriter.USUAL_BYTES);
    setDefault(verbose(), true);
  }

  /**
   * One with factories is refused, unless the session sets {@code spark.lockstep.trust} to true.
   */
  public static LockstepEstimator load(String path) {
    return read().load(path);
  }

  public static MLReader<LockstepEstimator> read() {
    return new DefaultParamsReader<>() {
      @Override
      public LockstepEstimator load(String path) {
        return SavedParams.read(path, sc())
            .restore(LockstepEstimator::new, Trust.isGivenIn(sparkSession()));
      }
    };
  }

  @Override
  public MLWriter write() {
    return new DefaultParamsWriter(this) {
      @Override
      public void save(String path) throws IOException {
        // Spark would delete what it is to overwrite before it finds a param that cannot be saved.
        SavedParams.of(LockstepEstimator.this, sc());
        super.save(path);
      }
    };
  }

  @Override
  public LockstepModel fit(Dataset<?> frame) {
    transformSchema(frame.schema());
    LockstepModel model =
        copyValues(new LockstepModel(uid, fitting().fit(frame)), ParamMap.empty());
    // A model outlives its frames, and travels to executors.
    model.clear(model.validationData());
    return model.setParent(this);
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return fitting().schema(schema, new ParamValues(this).answers());
  }

  @Override
  public LockstepEstimator copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public String uid() {
    return uid;
  }

  /** By default a vector column named {@code features} or, if there is none, all but the labels. */
  public LockstepEstimator setFeatureCols(String... values) {
    return with(featureCols(), values.clone());
  }

  public LockstepEstimator setFeaturesCol(String name) {
    return setFeatureCols(name);
  }

  /** By default the job's {@code data.label}, or else {@code label}. */
  public LockstepEstimator setLabelCols(String... values) {
    return with(labelCols(), values.clone());
  }

  public LockstepEstimator setLabelCol(String name) {
    return setLabelCols(name);
  }

  /** By default the job's {@code data.weight}, or else every row counts once. */
  public LockstepEstimator setWeightCol(String name) {
    return with(weightCol(), name);
  }

  /** By default it is inferred from each label's values. */
  public LockstepEstimator setTask(String value) {
    return with(task(), value);
  }

  /** By default a tenth of the rows is held out, and training stops early with the best weights. */
  public LockstepEstimator setEpochs(int value) {
    return with(epochs(), value);
  }

  /** By default 256. */
  public LockstepEstimator setBatchSize(int value) {
    return with(batchSize(), value);
  }

  /** By default 0. */
  public LockstepEstimator setSeed(long value) {
    return with(seed(), value);
  }

  public LockstepEstimator setValidationFraction(double value) {
    return with(validationFraction(), value);
  }

  public LockstepEstimator setValidationIndicatorCol(String value) {
    return with(validationIndicatorCol(), value);
  }

  /** An estimator that has them cannot be saved. */
  public LockstepEstimator setValidationData(Dataset<?> value) {
    return with(validationData(), value);
  }

  /** Its tables are not read. Params and factories beat its keys. */
  public LockstepEstimator setJob(String value) {
    return with(job(), value);
  }

  public LockstepEstimator setJobFile(String value) {
    return with(jobFile(), value);
  }

  public LockstepEstimator setSettings(String... values) {
    return with(settings(), values.clone());
  }

  public LockstepEstimator setConfig(Map<String, ?> values) {
    return with(config(), new LinkedHashMap<>(values));
  }

  /** Its module takes the {@link Config#inputs}, and has {@link Config#outputs}. */
  public LockstepEstimator setModelFactory(Factory<? extends Module> value) {
    return with(modelFactory(), value);
  }

  public LockstepEstimator setOptimizerFactory(Factory<? extends Optimizer> value) {
    return with(optimizerFactory(), value);
  }

  public LockstepEstimator setScheduleFactory(Factory<? extends Schedule> value) {
    return with(scheduleFactory(), value);
  }

  /** It gets class numbers, or a regression's standardised values. */
  public LockstepEstimator setLossFactory(Factory<? extends LossFunction> value) {
    return with(lossFactory(), value);
  }

  public LockstepEstimator setMetricsFactory(Factory<? extends List<? extends Metric>> value) {
    return with(metricsFactory(), value);
  }

  public LockstepEstimator setTrainingStepFactory(Factory<? extends TrainingStep> value) {
    return with(trainingStepFactory(), value);
  }

  public LockstepEstimator setValidationFactory(Factory<? extends Validation> value) {
    return with(validationFactory(), value);
  }

  public LockstepEstimator setListenersFactory(Factory<? extends List<? extends Listener>> value) {
    return with(listenersFactory(), value);
  }

  /** By default one for each slot. */
  public LockstepEstimator setWorkers(int value) {
    return with(workers(), value);
  }

  /** {@code all} is one rank on each host, {@code all:2} two, and {@code a:2,b:1} names them. */
  public LockstepEstimator setHosts(String value) {
    return with(hosts(), value);
  }

  /** By default ssh. */
  public LockstepEstimator setLauncher(String value) {
    return with(launcher(), value);
  }

  public LockstepEstimator setLauncherOptions(String... values) {
    return with(launcherOptions(), values.clone());
  }

  /** By default Spark's local folder or, with hosts, the temporary folder. */
  public LockstepEstimator setStagingDir(String value) {
    return with(stagingDir(), value);
  }

  /** By default 16 MiB. */
  public LockstepEstimator setBlockBytes(int value) {
    return with(blockBytes(), value);
  }

  /** By default the driver keeps them until the fit ends. */
  public LockstepEstimator setCheckpointDir(String value) {
    return with(checkpointDir(), value);
  }

  public LockstepEstimator setResumeFrom(String value) {
    return with(resumeFrom(), value);
  }

  /** By default 3. */
  public LockstepEstimator setMaxRestarts(int value) {
    return with(maxRestarts(), value);
  }

  /** Such as {@code 90s}. By default ten minutes. */
  public LockstepEstimator setStartTimeout(String value) {
    return with(startTimeout(), value);
  }

  /** By default true. */
  public LockstepEstimator setVerbose(boolean value) {
    return with(verbose(), value);
  }

  public LockstepEstimator setPredictionCol(String name) {
    return with(predictionCol(), name);
  }

  /** An empty name leaves the column out. */
  public LockstepEstimator setProbabilityCol(String name) {
    return with(probabilityCol(), name);
  }

  /** An empty name leaves the column out. */
  public LockstepEstimator setRawPredictionCol(String name) {
    return with(rawPredictionCol(), name);
  }

  public LockstepEstimator setThreshold(double value) {
    clear(thresholds());
    set(threshold(), value);
    return this;
  }

  public LockstepEstimator setThresholds(double[] values) {
    clear(threshold());
    set(thresholds(), values.clone());
    return this;
  }

  static String newUid() {
    return "lockstep_" + UUID.randomUUID().toString().substring(24);
  }

  private SparkFit fitting() {
    return new SparkFit(
        new Requests(this).read(),
        (Boolean) getOrDefault(verbose())
            ? notice -> System.err.println(notice.line())
            : notice -> notice.log(LoggerFactory.getLogger(LockstepEstimator.class)));
  }

  private <T> LockstepEstimator with(Param<T> param, T value) {
    set(param, value);
    return this;
  }
}
