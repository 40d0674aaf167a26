package dev.lockstep.spark;

import static dev.lockstep.spark.Local.colours;
import static dev.lockstep.spark.Local.frame;
import static dev.lockstep.spark.Local.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.nn.Linear;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BadInputTest {
  /** Reading it fails, so an error about anything else came first. */
  private static Dataset<Row> unread() {
    return Local.SPARK
        .range(10)
        .selectExpr("cast(raise_error('it was read') as double) as x", "id % 2 as label");
  }

  private static void refused(LockstepEstimator estimator, Dataset<Row> rows, String... words) {
    assertThatThrownBy(() -> estimator.fit(rows))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll(words);
  }

  @Test
  void columnsThatAreMissingOrUnsupportedAreNamed() {
    refused(quick().setLabelCol("lable"), unread(), "no column \"lable\"", "label");
    refused(quick().setFeatureCols("y"), unread(), "no column \"y\"");
    refused(quick().setFeatureCols("x", "label"), unread(), "\"label\" cannot be both");
    refused(
        quick(),
        unread().selectExpr("*", "map('a', 1) as tags"),
        "column \"tags\"",
        "map<string,int>");
    refused(quick(), unread().selectExpr("x", "x", "label"), "two columns named \"x\"");
    refused(quick(), unread().selectExpr("x", "array(label) as label"), "label column \"label\"");
    refused(
        quick(),
        unread().selectExpr("*", "1 as prediction"),
        "already has a column \"prediction\"");
    refused(
        quick().setValidationData(unread().drop("x")),
        unread(),
        "validation DataFrame has no column \"x\"");
  }

  @Test
  void aModelThatCannotFitIsRefusedByItsKey() {
    refused(
        quick().setSettings("model.hidden=[2000000000, 1000]"),
        Local.SPARK.range(10).selectExpr("id / 3 as x", "id % 2 as label"),
        "model.hidden.0 is 2000000000",
        "GB of memory");
  }

  @Test
  void settingsAreCheckedBeforeAnyRowIsRead() {
    Object lock = new Object();
    refused(
        quick().setModelFactory(config -> new Linear(lock.hashCode(), 1)),
        unread(),
        "modelFactory must be serialisable",
        "java.lang.Object");
    refused(quick().setWorkers(4), unread(), "4 workers", "2 slots");
    refused(quick().setEpochs(0), unread(), "train.epochs must be at least 1");
    refused(quick().setSettings("optimizer.lrr=1"), unread(), "unknown key \"optimizer.lrr\"");
    refused(quick().setJobFile("/no/job.yaml"), unread(), "cannot read", "/no/job.yaml");
    refused(quick().setResumeFrom("/no/fit"), unread(), "/no/fit holds no checkpoint");
    Local.withDynamicAllocation(
        () -> refused(quick(), unread(), "spark.dynamicAllocation.enabled", "setHosts(\"all\")"));
  }

  @Test
  void tooLittleRoomOutsideTheHeapIsFoundBeforeTraining() {
    SparkConf conf = Local.SPARK.sparkContext().conf();
    LockstepEstimator estimator = quick().setVerbose(true);
    Dataset<Row> rows = colours(50);
    conf.set("spark.executor.memoryOverhead", "400m");
    try {
      assertThat(Local.printedBy(() -> estimator.fit(rows)))
          .containsPattern(
              "warning: .* gives 400 MiB.* --conf spark.executor.memoryOverhead=\\d+m");
      conf.set("spark.executor.memoryOverhead", "2g");
      assertThat(Local.printedBy(() -> estimator.fit(rows))).doesNotContain("memoryOverhead");
    } finally {
      conf.remove("spark.executor.memoryOverhead");
    }
  }

  @Test
  void aNullLabelIsNamed() {
    refused(
        quick(),
        frame("x int, label int", Stream.of(RowFactory.create(1, 0), RowFactory.create(2, null))),
        "column \"label\": the label is null");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void raggedArraysAreNamedWithinAndAcrossPartitions(int partitions) {
    refused(
        quick(),
        Local.SPARK
            .range(0, 2, 1, partitions)
            .selectExpr("if(id = 0, array(1, 2, 3), array(1, 2)) as pixels", "id as label"),
        "column \"pixels\"",
        "[3] and [2]");
  }

  @Test
  void anEmptyFrameIsRefused() {
    refused(quick(), colours(0), "the DataFrame has no rows");
    refused(quick(), colours(50).repartition(3).where("x > 100"), "the DataFrame has no rows");
  }

  @Test
  void aModuleThatDoesNotFitIsFoundOnTheDriver() {
    refused(
        quick().setModelFactory(config -> new Linear(1, 1)),
        colours(50),
        "does not fit the inputs",
        "categories");
    refused(
        quick().setModelFactory(config -> new Linear(1, 5)),
        colours(50).drop("colour"),
        "has 5 outputs",
        "needs 1");
    refused(
        quick().setModelFactory(config -> new Linear(1, config.count("width"))),
        colours(50).drop("colour"),
        "the config has no \"width\"");
  }

  @Test
  void theFramesOwnFailureIsPassedOn() {
    assertThatThrownBy(() -> quick().fit(unread())).hasMessageContaining("it was read");
  }
}
