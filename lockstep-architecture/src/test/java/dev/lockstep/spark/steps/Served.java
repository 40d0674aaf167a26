package dev.lockstep.spark.steps;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.data.Pipeline;
import dev.lockstep.internal.Daemons;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.services.DataService;
import dev.lockstep.spark.SparkLaunch;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.sql.SparkSession;

/** Runs a data service and its trainers as two Spark jobs. */
public final class Served implements Pipeline.Factory {
  @Override
  public Dataset build(Map<String, Object> settings) {
    return Datasets.ofRows(
        100, row -> Batch.of(Tensor.of(new float[] {(float) row}), Tensor.of(new float[] {1})));
  }

  static void run(SparkSession spark, String file) {
    SparkLaunch two = SparkLaunch.builder(spark).workers(2).build();
    CompletableFuture<List<Boolean>> serving =
        Daemons.supply(
            "service",
            () ->
                two.run(
                    rank -> {
                      DataService.serve(
                          rank.communicator(), Path.of(file), 2, DataService.Side.COMPUTE);
                      return true;
                    }));
    System.out.println(
        "rows: "
            + two.run(
                rank -> {
                  try (DataService service =
                          DataService.at(Path.of(file))
                              .communicator(rank.communicator())
                              .connect();
                      Fit fit =
                          Trainer.builder()
                              .model(() -> new Linear(1, 1))
                              .loss(Losses.mse())
                              .batchSize(16)
                              .build()
                              .fit(service.dataset(Served.class, Map.of()))) {
                    return fit.history().last().rows();
                  }
                }));
    DataService.stop(Path.of(file));
    Daemons.result(serving);
  }
}
