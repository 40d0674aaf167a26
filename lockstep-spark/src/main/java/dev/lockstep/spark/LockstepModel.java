package dev.lockstep.spark;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.prediction.Answers;
import dev.lockstep.spark.internal.prediction.Transform;
import dev.lockstep.spark.internal.saved.HadoopPath;
import dev.lockstep.spark.internal.saved.ModelFolder;
import dev.lockstep.spark.internal.saved.RunFiles;
import dev.lockstep.spark.internal.saved.SavedParams;
import dev.lockstep.spark.internal.saved.Trust;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A trained network as a Spark ML model. It is saved as a run folder, which {@code lockstep
 * predict} reads, with Spark's {@code metadata} added. Paths may be on any Hadoop file system.
 */
public final class LockstepModel extends Model<LockstepModel>
    implements EstimatorParams, MLWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private @Nullable RunFiles files;

  /** For Spark's reader. Models come from {@link LockstepEstimator#fit} and {@link #load}. */
  public LockstepModel(String uid) {
    this.uid = uid;
    new ParamValues(this).setDefaults();
  }

  LockstepModel(String uid, RunFiles files) {
    this(uid);
    hold(files);
  }

  /**
   * Loads what {@link #save} or {@code lockstep train} wrote. A model that holds code is refused,
   * unless the session sets {@code spark.lockstep.trust} to true.
   */
  public static LockstepModel load(String path) {
    return read().load(path);
  }

  /** As {@link #load}, but also runs the model's code: its factory, or its TorchScript module. */
  public static LockstepModel loadTrusted(String path) {
    return load(path, SparkSession.active(), true);
  }

  /** Loads a run folder's model, and leaves out any saved params, such as a factory. */
  public static LockstepModel fromRunFolder(String path) {
    SparkSession session = SparkSession.active();
    return new LockstepModel(
        LockstepEstimator.newUid(), filesIn(path, session, Trust.isGivenIn(session)));
  }

  public static MLReader<LockstepModel> read() {
    return new DefaultParamsReader<>() {
      @Override
      public LockstepModel load(String path) {
        return LockstepModel.load(path, sparkSession(), Trust.isGivenIn(sparkSession()));
      }
    };
  }

  @Override
  public MLWriter write() {
    LockstepModel saved = copy(ParamMap.empty());
    // Predicting needs none of these, so loading must not need their code.
    Stream.of(
            optimizerFactory(),
            scheduleFactory(),
            lossFactory(),
            metricsFactory(),
            trainingStepFactory(),
            validationFactory(),
            listenersFactory(),
            validationData())
        .forEach(saved::clear);
    return new DefaultParamsWriter(saved) {
      @Override
      public void save(String path) throws IOException {
        if (shouldOverwrite()) {
          // Spark would first delete the old model.
          saveImpl(path);
        } else {
          super.save(path);
        }
      }

      @Override
      public void saveImpl(String path) {
        // So that the command and Java decide as this model does.
        RunFiles deciding = files().withLabels(new ParamValues(saved).answers()::deciding);
        new ModelFolder(HadoopPath.at(path, sc().hadoopConfiguration()))
            .write(deciding, SavedParams.of(saved, sc()));
      }
    };
  }

  /** For each epoch, the numbers of its line in {@code history.jsonl}, such as {@code val_loss}. */
  public List<Map<String, Double>> history() {
    return files().history();
  }

  /** For a model of one column, such as an assembled vector: reads that from another. */
  public LockstepModel setFeaturesCol(String name) {
    int columns = ModelSpec.featuresOf(files().description()).columns().size();
    Require.that(
        columns == 1, "setFeaturesCol is for a model of one column, and this has " + columns);
    set(featureCols(), new String[] {name});
    return this;
  }

  public LockstepModel setThreshold(double value) {
    clear(thresholds());
    set(threshold(), value);
    return this;
  }

  public LockstepModel setThresholds(double[] values) {
    clear(threshold());
    set(thresholds(), values.clone());
    return this;
  }

  public LockstepModel setPredictionCol(String name) {
    set(predictionCol(), name);
    return this;
  }

  /** An empty name leaves the column out. */
  public LockstepModel setProbabilityCol(String name) {
    set(probabilityCol(), name);
    return this;
  }

  /** An empty name leaves the column out. */
  public LockstepModel setRawPredictionCol(String name) {
    set(rawPredictionCol(), name);
    return this;
  }

  /** For a model from {@link #fromRunFolder} whose module a factory built. */
  public LockstepModel setModelFactory(Factory<? extends Module> factory) {
    set(modelFactory(), factory);
    return this;
  }

  public LockstepModel setConfig(Map<String, ?> values) {
    set(config(), new LinkedHashMap<>(values));
    return this;
  }

  @Override
  public Dataset<Row> transform(Dataset<?> frame) {
    return transformation().apply(frame.toDF());
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return transformation().schema(schema);
  }

  @Override
  public LockstepModel copy(ParamMap extra) {
    return copyValues(new LockstepModel(uid, files()), extra).setParent(parent());
  }

  @Override
  public String uid() {
    return uid;
  }

  private static LockstepModel load(String path, SparkSession session, boolean trusted) {
    RunFiles files = filesIn(path, session, trusted);
    LockstepModel model =
        files
            .params(path, session.sparkContext())
            .map(params -> params.restore(LockstepModel::new, trusted))
            .orElseGet(() -> new LockstepModel(LockstepEstimator.newUid()));
    model.hold(files);
    return model;
  }

  private static RunFiles filesIn(String path, SparkSession session, boolean trusted) {
    return RunFiles.read(
        HadoopPath.at(path, session.sparkContext().hadoopConfiguration()), trusted);
  }

  private Transform transformation() {
    ParamValues values = new ParamValues(this);
    UserFactories code = UserFactories.ofModel(values.part(modelFactory(), values.config()));
    return new Transform(files(), code, values.list(featureCols()), values.answers());
  }

  /** What the fit decided for params that were not set becomes their defaults. */
  private void hold(RunFiles run) {
    files = run;
    Setting root = run.description();
    List<Label> labels = ModelSpec.labelsOf(root);
    setDefault(featureCols(), ModelSpec.featuresOf(root).names().toArray(String[]::new));
    setDefault(labelCols(), labels.stream().map(Label::name).toArray(String[]::new));
    if (labels.size() == 1) {
      setDefault(task(), labels.get(0).task().toString());
    }
    Answers.thresholdParam(labels).ifPresent(value -> setDefault(threshold(), value));
    Setting train = root.get("job").get("train");
    train.get("epochs").ifPresent(value -> setDefault(epochs(), value.count(1)));
    train.get("batch_size").ifPresent(value -> setDefault(batchSize(), value.count(1)));
    root.get("seed").ifPresent(value -> setDefault(seed(), value.whole()));
  }

  private RunFiles files() {
    if (files == null) {
      throw new IllegalStateException("this model has no weights: get one from fit or load");
    }
    return files;
  }
}
