package dev.lockstep.spark;

import static dev.lockstep.spark.FailingFileSystem.CHANGES_LEFT;
import static dev.lockstep.spark.Local.chances;
import static dev.lockstep.spark.Local.colours;
import static dev.lockstep.spark.Local.quick;
import static dev.lockstep.spark.Local.trusting;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Adam;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkSavingTest {
  private static final AtomicInteger READS = new AtomicInteger();
  private static final Dataset<Row> ROWS = colours(20).drop("colour");

  /** Counts how often it is deserialised. */
  private static final class Watched implements Factory<Module> {
    private static final long serialVersionUID = 1;

    @Override
    public Module create(Config config) {
      return new Linear(config.width(), config.outputs());
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      READS.incrementAndGet();
      in.defaultReadObject();
    }
  }

  private static void refused(ThrowingCallable loading) {
    READS.set(0);
    assertThatThrownBy(loading).hasMessageContainingAll("spark.lockstep.trust", "loadTrusted");
    assertThat(READS).hasValue(0);
  }

  @Test
  void theDefaultModelLearnsAndAnswersAlikeOnceLoaded(@TempDir Path folder) throws IOException {
    Dataset<Row> table = Local.colours(300);
    LockstepModel model = new LockstepEstimator().setVerbose(false).setEpochs(3).fit(table);
    Dataset<Row> answered = model.transform(table);
    assertThat(answered.where("prediction = label").count()).isGreaterThan(270);
    Path saved = folder.resolve("model");
    model.save(saved.toString());
    assertThat(saved.resolve("model.json")).content().contains("\"ensemble\"");
    assertThat(Local.chances(LockstepModel.load(saved.toString()).transform(table)))
        .containsExactly(Local.chances(answered));
  }

  @Test
  void aSavedFactoryIsReadOnlyOnceItIsTrusted(@TempDir Path folder) throws IOException {
    String model = folder.resolve("model").toString();
    String pipeline = folder.resolve("pipeline").toString();
    String estimator = folder.resolve("estimator").toString();
    LockstepEstimator handmade = quick().setModelFactory(new Watched());
    PipelineModel fitted = new Pipeline().setStages(new PipelineStage[] {handmade}).fit(ROWS);
    fitted.save(pipeline);
    ((LockstepModel) fitted.stages()[0]).save(model);
    handmade.save(estimator);

    refused(() -> LockstepModel.load(model));
    refused(() -> PipelineModel.load(pipeline));
    refused(() -> LockstepEstimator.load(estimator));
    double[] expected = chances(fitted.transform(ROWS));
    assertThat(chances(LockstepModel.loadTrusted(model).transform(ROWS))).containsExactly(expected);
    assertThat(chances(trusting(() -> PipelineModel.load(pipeline)).transform(ROWS)))
        .containsExactly(expected);
  }

  @Test
  void aModelThatCallsForAScriptIsRefusedUntilItIsTrusted(@TempDir Path folder) throws IOException {
    quick().fit(ROWS).write().overwrite().save(folder.toString());
    Path description = folder.resolve("model.json");
    ObjectNode edited = (ObjectNode) Json.parse(Files.readString(description));
    edited.putObject("architecture").put("type", "torchscript").put("path", "model.pt");
    Files.writeString(description, edited.toString());
    refused(() -> LockstepModel.load(folder.toString()));
    refused(() -> LockstepModel.fromRunFolder(folder.toString()));
    assertThat(LockstepModel.loadTrusted(folder.toString()).history()).hasSize(2);
  }

  @Test
  void anAverageOfFoldsLoadsAsOneModelButIsNotFitted(@TempDir Path folder) throws IOException {
    double[] mean = new double[20];
    for (int seed = 0; seed < 2; seed++) {
      LockstepModel model = quick().setWorkers(1).setSeed(seed).fit(ROWS);
      model.save(folder.resolve("fold" + seed).toString());
      double[] own = chances(model.transform(ROWS));
      Arrays.setAll(mean, row -> mean[row] + own[row] / 2);
    }
    SavedModel first = SavedModel.read(folder.resolve("fold0"), saved -> saved);
    try (FoldAverage average = new FoldAverage(first.spec(false), 2)) {
      first.load(average.models().get(0));
      SavedModel.read(folder.resolve("fold1"), saved -> saved.load(average.models().get(1)));
      ObjectNode description = first.description().put(FoldAverage.KEY, 2);
      ModelFiles.write(folder.resolve("run"), average, description, null);
    }
    LockstepModel loaded = LockstepModel.fromRunFolder(folder.resolve("run").toString());
    assertThat(chances(loaded.transform(ROWS))).containsExactly(mean, within(1e-6));
    assertThatThrownBy(() -> quick().setSettings("train.folds=2").fit(ROWS))
        .hasMessageContaining("train.folds does not run under Spark");
  }

  @Test
  void plainValuesAndTheFactoriesOfTrainingNeedNoTrust(@TempDir Path folder) throws IOException {
    Map<String, ?> config = Map.of("rate", 0.1, "sizes", List.of(1L, 2L), "by", Map.of("a", true));
    LockstepModel model =
        quick().setConfig(config).setOptimizerFactory(c -> Adam.builder().build()).fit(ROWS);
    model.write().overwrite().save(folder.toString());
    LockstepModel loaded = LockstepModel.load(folder.toString());
    assertThat(loaded.getOrDefault(loaded.config())).isEqualTo(config);

    model.setConfig(Map.of("hidden", List.of(new Watched())));
    model.write().overwrite().save(folder.toString());
    refused(() -> LockstepModel.load(folder.toString()));
  }

  @Test
  void aSaveThatFailsKeepsTheOldModelAndOneThatEndsKeepsNothingOfIt(@TempDir Path folder)
      throws IOException {
    LockstepModel model = quick().fit(ROWS);
    model.write().overwrite().save(folder.toString());
    Files.writeString(folder.resolve("report.html"), "of the old model");
    assertThatThrownBy(() -> model.save(folder.toString())).hasMessageContaining("already exists");
    model.setConfig(Map.of("lock", new Object()));
    assertThatThrownBy(() -> model.write().overwrite().save(folder.toString()))
        .hasMessageContaining("serialisable");
    assertThat(chances(LockstepModel.load(folder.toString()).transform(ROWS))).hasSize(20);

    model.setConfig(Map.of()).write().overwrite().save(folder.toString());
    assertThat(folder.toFile().list())
        .containsExactlyInAnyOrder("model.json", "model.safetensors", "history.jsonl", "metadata");
    Model.load(folder).close();
  }

  @Test
  void aSaveThatIsCutShortAnywhereLeavesOneWholeModelWithItsOwnParams(@TempDir Path folder)
      throws IOException {
    String path = FailingFileSystem.pathOf(folder.resolve("model"));
    List<LockstepModel> models =
        List.of(quick().setSeed(0).fit(ROWS), quick().setSeed(1).fit(ROWS));
    List<double[]> expected = models.stream().map(each -> chances(each.transform(ROWS))).toList();
    models.get(0).save(path);
    int held = 0;
    int cuts = 0;
    // Each save starts from what the one before it has left.
    for (Throwable thrown = new IOException(); thrown != null; cuts++) {
      LockstepModel other = models.get(1 - held);
      CHANGES_LEFT.set(cuts);
      thrown = catchThrowable(() -> other.write().overwrite().save(path));
      CHANGES_LEFT.set(Integer.MAX_VALUE);
      LockstepModel loaded = LockstepModel.load(path);
      held = ((Long) loaded.getOrDefault(loaded.seed())).intValue();
      assertThat(chances(loaded.transform(ROWS))).containsExactly(expected.get(held));
      assertThat(thrown != null || loaded.uid().equals(other.uid())).isTrue();
      assertThat(cuts).isLessThan(50);
    }
    assertThat(cuts).isGreaterThan(10);
  }
}
