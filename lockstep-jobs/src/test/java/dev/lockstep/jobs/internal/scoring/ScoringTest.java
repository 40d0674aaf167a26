package dev.lockstep.jobs.internal.scoring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.internal.Packet;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NumberLabel;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.Scale;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScoringTest {
  private static final Features FEATURES =
      new Features(List.of(new NumericColumn("x", new Scale(0, 1), false)));
  private static final Label LEFT =
      new ClassLabel("left", Task.BINARY, List.of("no", "yes"), List.of(3L, 1L));
  private static final Label COST = new NumberLabel("cost", new Scale(100, 10));
  private static final Architecture PLAIN = (features, labels) -> ReLU::new;

  private final Scope scope = Scope.open();

  @AfterEach
  void free() {
    scope.close();
  }

  private static List<Head> heads(String job, Architecture architecture, Label... labels) {
    return new Scoring(new JobText("job.yaml", job).root())
        .heads(
            new Target(List.of(labels), null, null), architecture.fit(FEATURES, List.of(labels)));
  }

  private static Scorecard card(String job, Architecture architecture, Label... labels) {
    return new Scorecard(
        architecture.fit(FEATURES, List.of(labels)), heads(job, architecture, labels));
  }

  private static void add(Scorecard card, float[] outputs, float[] labels) {
    card.add(
        Tensors.of("output", Tensor.of(outputs, outputs.length, 1)),
        Tensors.of("label", Tensor.of(labels, labels.length)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{} | auc accuracy log_loss | rmse mae",
        "metrics: [mse, top2, f1] | top_2 f1 | mse"
      })
  void eachLabelGetsTheMetricsThatFitItsTask(String job, String ofClasses, String ofNumbers) {
    assertThat(heads(job, PLAIN, LEFT, COST))
        .map(head -> head.metrics().stream().map(Metric::name).collect(Collectors.joining(" ")))
        .containsExactly(ofClasses, ofNumbers);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "metrics: rmse | metrics is rmse, which does not fit a binary task",
        "metrics: [acuracy] | metrics.0 cannot be \"acuracy\". Did you mean \"accuracy\"?",
        "metrics: group_auc | needs data.group",
        "loss: huber | loss does not fit a binary task with 1 outputs; use binary_cross_entropy",
        "loss: {type: binary_cross_entropy, pos_weight: 0} | job.yaml:1: loss: the positive weight"
      })
  void whatDoesNotFitTheTaskIsNamed(String job, String message) {
    assertThatThrownBy(() -> heads(job, PLAIN, LEFT)).hasMessageContaining(message);
  }

  @Test
  void classWeightsMustBeOneForEachClass() {
    Label three = new ClassLabel("y", Task.MULTICLASS, ClassLabel.numbered(3), List.of(1L, 1L, 1L));
    assertThatThrownBy(
            () -> heads("loss: {type: cross_entropy, class_weights: [1, 2]}", PLAIN, three))
        .hasMessageContaining("loss: there are 2 class_weights for 3 classes");
  }

  @Test
  void sharesOfTheRowsMergeIntoScoresInTheLabelsUnits() {
    Scorecard card = card("{}", PLAIN, COST);
    Scorecard other = card("{}", PLAIN, COST);
    add(card, new float[] {1}, new float[] {4});
    add(other, new float[] {1, -1, 0}, new float[] {1, 0, 0});
    card.merge(new Packet.Reader(other.write(new Packet()).bytes()));

    assertThat(card.ofModel()).isEqualTo(Map.of("loss", 2.5, "rmse", Math.sqrt(250), "mae", 10.0));
    assertThat(card.ofConstant())
        .isEqualTo(Map.of("loss", 4.25, "rmse", Math.sqrt(425), "mae", 12.5));
    assertThat(card.warning(card.ofModel())).isEmpty();
    assertThat(card.warning(Map.of("rmse", 21.0)).orElseThrow().message())
        .contains("no better than a constant predictor: its rmse is 21.00, against 20.62");
  }

  @Test
  void anArchitectureMayBuildItsLossOnTheJobs() {
    Architecture halving =
        new Architecture() {
          @Override
          public Supplier<Module> factory(Features features, List<Label> labels) {
            return ReLU::new;
          }

          @Override
          public LossFunction loss(Label label, LossFunction usual) {
            return (output, labels) -> usual.apply(output.mul(0.5), labels);
          }
        };
    Scorecard card = card("loss: l1", halving, COST);
    add(card, new float[] {8}, new float[] {1});
    assertThat(card.ofModel()).containsEntry("loss", 3.0);
  }
}
