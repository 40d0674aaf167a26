package dev.lockstep.spark;

import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.spark.internal.prediction.FrameRecommendation;
import dev.lockstep.spark.internal.saved.HadoopPath;
import dev.lockstep.spark.internal.saved.RunFiles;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * Recommends for the users of a DataFrame, with the model of a job with {@code task: next_item}.
 * Immutable.
 *
 * <pre>{@code
 * Dataset<Row> top = LockstepRecommender.load("hdfs:///models/shop").recommend(events, 10);
 * }</pre>
 */
public final class LockstepRecommender {
  private final RunFiles files;
  private final @Nullable Boolean repeats;

  private LockstepRecommender(RunFiles files, @Nullable Boolean repeats) {
    this.files = files;
    this.repeats = repeats;
  }

  /** Reads a run folder, on any Hadoop file system. */
  public static LockstepRecommender load(String path) {
    RunFiles files =
        RunFiles.read(
            HadoopPath.at(path, SparkSession.active().sparkContext().hadoopConfiguration()), false);
    Require.that(
        files.description().get("task").text("").equals(RecommenderSpec.TASK),
        path + " holds no recommender; use LockstepModel.load");
    return new LockstepRecommender(files, null);
  }

  /**
   * The same model, which does or does not recommend what a user has had. By default the job's
   * {@code data.repeats} says.
   */
  public LockstepRecommender withRepeats(boolean allowed) {
    return new LockstepRecommender(files, allowed);
  }

  /**
   * What {@code lockstep recommend} writes for these events: the user and the item as strings,
   * {@code rank} and {@code score}.
   */
  public Dataset<Row> recommend(Dataset<?> events, int top) {
    return FrameRecommendation.of(files, events, Require.positive("top", top), repeats);
  }
}
