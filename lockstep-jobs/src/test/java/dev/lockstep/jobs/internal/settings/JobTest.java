package dev.lockstep.jobs.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.AdamW;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.strategy.internal.reduce.PowerSgd;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reading a job, which needs none of its data. */
class JobTest {
  private static final String JOB =
      """
      data:
        train: train.parquet
        label: label
        columns:
          image: {type: tensor, shape: [1, 2, 2], scale: 0.5}
      model:
        type: sequential
        layers: [flatten, {linear: 3}]
      train:
        epochs: 2
        batch_size: 16
      """;

  /** It builds nothing, and only has defaults. */
  private static final Architecture WITH_DEFAULTS =
      new Architecture() {
        @Override
        public Supplier<Module> factory(Features features, List<Label> labels) {
          return ReLU::new;
        }

        @Override
        public ObjectNode defaults() {
          return new JobText(
                  "defaults",
                  "{optimizer: {type: adamw, lr: 0.5, eps: 0.25}, train: {batch_size: 7, accumulation: 3}}")
              .tree();
        }
      };

  @TempDir Path folder;

  private Job read(String yaml, String... overrides) throws IOException {
    return Job.read(Files.writeString(folder.resolve("job.yaml"), yaml), List.of(overrides));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          label: label | lable: label | job.yaml:3: unknown key "data.lable". Did you mean "label"?
          data: | dta: | unknown key "dta". Did you mean "data"?
          epochs: 2 | epochs: two | job.yaml:10: train.epochs must be a whole number, not "two"
          epochs: 2 | epochs: [2] | train.epochs must be a whole number, not a list
          epochs: 2 | epochs: 0 | train.epochs must be at least 1, not 0
          epochs: 2 | batch_size: 2 | job.yaml:11: "train.batch_size" is given twice
          epochs: 2 | epochs: {2 | not valid YAML
          flatten | flaten | model.layers.0 cannot be "flaten". Did you mean "flatten"?
          flatten | {conv2d: {channels: 1, kernel: 1, strid: 1}} | Did you mean "stride"?
          scale: 0.5 | log: true | unknown key "data.columns.image.log"
          tensor, shape: [1, 2, 2] | time | unknown key "data.columns.image.scale"
          tensor | tenser | Did you mean "tensor"?
          type: sequential | type: dlrn | Did you mean "dlrm"?
          type: sequential | init: {partial: true} | model.init.from is required
          type: sequential | init: {from: job.yaml, partail: true} | Did you mean "partial"?
          type: sequential | init: {from: job.yaml, exclude: ""} | model.init.exclude: a pattern of names cannot be empty
          type: sequential | init: {from: job.yaml, rename: [a]} | model.init.rename must be keys with values
          """)
  void aMistakeIsNamedByItsLineAndKey(String from, String to, String message) {
    assertThatThrownBy(() -> read(JOB.replace(from, to)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {powersgd_rank: 4} | cluster.powersgd_rank is for the compression powersgd
          {compression: powersgd, powersgd_rank: 0} | cluster.powersgd_rank must be at least 1
          {shard_optimizer: half} | cluster.shard_optimizer must be true or false
          """)
  void aSettingForScaleIsRefusedWhereItCannotApply(String cluster, String message) {
    assertThatThrownBy(() -> read(JOB + "cluster: " + cluster))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void theSettingsForScaleStayOutOfOtherJobsAndShardingLeavesTheResult() throws IOException {
    JsonNode plain = read(JOB).resolved();
    JsonNode lowRank = read(JOB, "cluster.compression=powersgd").resolved();
    assertThat(plain.toString()).doesNotContain("shard_optimizer", "powersgd");
    assertThat(lowRank.at("/cluster/powersgd_rank").asInt()).isEqualTo(PowerSgd.USUAL_RANK);
    assertThat(FlatSettings.ofCheckpoint(lowRank)).isEqualTo(FlatSettings.ofCheckpoint(plain));
    assertThat(FlatSettings.ofResult(read(JOB, "cluster.shard_optimizer=true").resolved()))
        .isEqualTo(FlatSettings.ofResult(plain));
  }

  @Test
  void yamlPastItsLimitsIsRefused() {
    Map.of(
            "a: " + "[".repeat(100_000),
            "nested more than 32 deep",
            "a: &a [*a]",
            "aliases",
            "#".repeat(2 << 20),
            "at most 1048576 bytes")
        .forEach(
            (yaml, message) ->
                assertThatThrownBy(() -> read(yaml))
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining(message));
  }

  @Test
  void anOverrideBeatsTheFileAndExtendsAShortForm() throws IOException {
    JsonNode job =
        read(
                JOB + "optimizer: sgd",
                "train.epochs=3",
                "optimizer.momentum=0.9",
                "model.init=job.yaml",
                "model.init.partial=true")
            .resolved();
    assertThat(
            Stream.of(
                    "/train/epochs",
                    "/optimizer/type",
                    "/optimizer/momentum",
                    "/model/init/from",
                    "/model/init/partial")
                .map(key -> job.at(key).asText()))
        .containsExactly("3", "sgd", "0.9", "job.yaml", "true");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "'' | adamw | 0.5 | 0.25",
        "optimizer: adamw | adamw | 0.5 | 0.25",
        "optimizer: {lr: 0.1} | adamw | 0.1 | 0.25",
        "optimizer: adam | adam | 0.001 | 1e-8",
        "optimizer: {type: adam, lr: 0.1} | adam | 0.1 | 1e-8"
      })
  void anArchitecturesDefaultsFillOnlyWhatTheJobLeavesOpen(
      String section, String type, double rate, double eps) {
    Job job = Job.read(new JobText("job", JOB + section), folder, own -> WITH_DEFAULTS, List.of());
    Optimizer expected =
        (type.equals("adam") ? Adam.builder() : AdamW.builder())
            .learningRate(rate)
            .eps(eps)
            .build();
    assertThat(job.training().optimizer()).hasToString(expected.toString());
    assertThat(job.resolved().at("/train/batch_size").asInt()).isEqualTo(16);
    assertThat(job.resolved().at("/train/accumulation").asInt()).isEqualTo(3);
  }

  @Test
  void aResumedJobMayChangeHowItTrainsAndStartsButNotItsModel() throws IOException {
    CheckpointedJob saved = checkpointed(read(JOB, "model.init={from: job.yaml, exclude: '1'}"));
    CheckpointedJob stored = CheckpointedJob.parse(saved.toJson().toString(), "job.json");

    assertThat(checkpointed(read(JOB, "train.epochs=9", "optimizer.lr=1")).conflictWith(stored))
        .isEmpty();
    assertThat(checkpointed(read(JOB, "model.layers.1.linear=4")).conflictWith(stored))
        .get()
        .asString()
        .contains("model.layers.1.linear");
    assertThat(
            checkpointed(read(JOB, "model.init={from: job.yaml, exclude: '0'}"))
                .differenceFrom(stored))
        .get()
        .asString()
        .contains("model.init.exclude");
  }

  private static CheckpointedJob checkpointed(Job job) {
    return new CheckpointedJob(job.resolved(), Map.of(), Map.of(), null);
  }
}
