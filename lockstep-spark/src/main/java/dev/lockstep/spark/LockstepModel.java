package dev.lockstep.spark;

import dev.lockstep.nn.Module;
import dev.lockstep.spark.internal.Code;
import dev.lockstep.spark.internal.RunFiles;
import dev.lockstep.spark.internal.Storage;
import dev.lockstep.spark.internal.Transform;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
public final class LockstepModel extends Model<LockstepModel> implements ModelParams, MLWritable {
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
    this.files = files;
  }

  /** Loads what {@link #save} or {@code lockstep train} wrote. */
  public static LockstepModel load(String path) {
    return read().load(path);
  }

  /** Loads a run folder's model, and leaves out any saved params, such as a factory. */
  public static LockstepModel fromRunFolder(String path) {
    return new LockstepModel(
        LockstepEstimator.newUid(),
        RunFiles.read(
            Storage.at(path, SparkSession.active().sparkContext().hadoopConfiguration())));
  }

  public static MLReader<LockstepModel> read() {
    return new DefaultParamsReader<>() {
      @Override
      public LockstepModel load(String path) {
        Storage folder = Storage.at(path, sc().hadoopConfiguration());
        RunFiles files = RunFiles.read(folder);
        LockstepModel model =
            folder.child("metadata").exists()
                ? super.load(path)
                : new LockstepModel(LockstepEstimator.newUid());
        model.files = files;
        return model;
      }
    };
  }

  @Override
  public MLWriter write() {
    return new DefaultParamsWriter(this) {
      @Override
      public void saveImpl(String path) {
        files().write(Storage.at(path, sc().hadoopConfiguration()));
        super.saveImpl(path);
      }
    };
  }

  /** For each epoch, the numbers of its line in {@code history.jsonl}, such as {@code val_loss}. */
  public List<Map<String, Double>> history() {
    return files().history();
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

  private Transform transformation() {
    ParamValues values = new ParamValues(this);
    return new Transform(
        files(), Code.ofModel(values.config(), values.shipped(modelFactory())), values.answers());
  }

  private RunFiles files() {
    if (files == null) {
      throw new IllegalStateException("this model has no weights: get one from fit or load");
    }
    return files;
  }
}
