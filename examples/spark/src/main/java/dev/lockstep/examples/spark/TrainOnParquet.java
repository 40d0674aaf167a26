package dev.lockstep.examples.spark;

import dev.lockstep.BadInputException;
import dev.lockstep.spark.LockstepEstimator;
import dev.lockstep.spark.LockstepModel;
import java.io.IOException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Trains on a Parquet table with default settings, saves the model, and shows some predictions. */
public final class TrainOnParquet {
  private TrainOnParquet() {}

  /** Takes the table, the label's column, and a new folder for the model. */
  public static void main(String[] arguments) throws IOException {
    SparkSession spark = SparkSession.builder().appName("Lockstep example").getOrCreate();
    spark.sparkContext().setLogLevel("WARN");
    int status = 0;
    try {
      Dataset<Row> table = spark.read().parquet(arguments[0]);
      LockstepModel model = new LockstepEstimator().setLabelCol(arguments[1]).fit(table);
      model.save(arguments[2]);
      model.transform(table.limit(5)).drop("rawPrediction").show();
    } catch (BadInputException e) {
      System.err.println(e.getMessage());
      status = 2;
    } finally {
      spark.stop();
    }
    System.exit(status);
  }
}
