package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.nn.Conv1d;
import dev.lockstep.nn.ConvTranspose1d;
import dev.lockstep.nn.ConvTranspose2d;
import dev.lockstep.nn.GRU;
import dev.lockstep.nn.LSTM;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.MaxPool1d;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Window;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Recurrent layers and transposed convolutions in training, and what they refuse. */
class SequenceLayersTest {
  private Scope scope;

  @BeforeEach
  void open() {
    scope = Scope.open();
    Tensor.manualSeed(0);
  }

  @AfterEach
  void close() {
    scope.close();
  }

  private static final class Classifier extends Module {
    final Module widen = child("widen", new ConvTranspose1d(4, 4, Window.of(2).stride(2)));
    final LSTM whole = child("whole", new LSTM(4, 3));
    final LSTM padded = child("padded", LSTM.builder(3, 3).bidirectional(true).bias(false).build());
    final GRU last;
    final Linear head = child("head", new Linear(3, 2));

    Classifier(double dropout) {
      last = child("last", GRU.builder(6, 3).layers(2).dropout(dropout).lastState(true).build());
    }

    @Override
    public Tensors forward(Tensors inputs) {
      Tensor lengths = inputs.get("lengths");
      Tensor steps = padded.forward(whole.forward(widen.forward(inputs.get("x"))), lengths);
      return Tensors.of(OUTPUT, head.forward(last.forward(steps, lengths)));
    }
  }

  /** The last batch has one row, so that other replicas get none. */
  private static Dataset padded() {
    return Datasets.builder()
        .input("x", Tensor.randn(21, 4, 2))
        .input("lengths", Tensor.randint(1, 5, 21))
        .label("y", Tensor.randint(0, 2, 21))
        .build();
  }

  private static Trainer.Builder trainer(double dropout) {
    return Toy.classifier().model(() -> new Classifier(dropout));
  }

  @Test
  void replicasAndAccumulationReachTheWeightsOfOneReplicaAndBf16StaysNear() {
    Dataset data = padded();
    Tensors alone = Toy.weights(trainer(0).replicas(1), data);
    Toy.assertClose(Toy.weights(trainer(0).replicas(3), data), alone, 1e-5);
    Toy.assertClose(Toy.weights(trainer(0).accumulation(2), data), alone, 1e-5);
    Toy.assertClose(Toy.weights(trainer(0).precision(Precision.BF16), data), alone, 0.02);
  }

  @Test
  void dropoutBetweenLayersFollowsTheSeedOnSeveralReplicas() {
    Dataset data = padded();
    assertThat(Toy.bits(Toy.weights(trainer(0.5), data)))
        .isEqualTo(Toy.bits(Toy.weights(trainer(0.5), data)))
        .isNotEqualTo(Toy.bits(Toy.weights(trainer(0), data)));
  }

  @Test
  void aSequentialThatHasNoPlanLearnsEagerly() {
    Tensor x = Tensor.randn(60, 3, 2);
    Tensor y = x.select(1, 0).select(1, 0).gt(0).to(DType.INT64);
    Trainer.Builder trainer =
        Toy.classifier()
            .model(
                () ->
                    Sequential.of(
                        LSTM.builder(2, 6).bidirectional(true).lastState(true).build(),
                        new Linear(12, 2)))
            .epochs(10);
    try (Fit fit = trainer.build().fit(Toy.of(x, y))) {
      assertThat(fit.model().predict(x).argmax(1).eq(y).sum().item()).isGreaterThan(54);
    }
  }

  @Test
  void inputsThatDoNotFitAreRefusedWithBothSizes() {
    try (LSTM lstm = new LSTM(2, 3);
        Module cropping = new ConvTranspose2d(2, 2, Window.of(2).padding(1))) {
      Tensor x = Tensor.ones(2, 4, 2);
      assertThatThrownBy(() -> lstm.forward(Tensor.ones(2, 4, 5)))
          .hasMessageContainingAll("LSTM takes floats [rows, length, 2]", "[2, 4, 5]");
      assertThatThrownBy(() -> lstm.forward(x, Tensor.of(new long[] {4, 5})))
          .hasMessageContaining("from 1 to 4, not 5");
      assertThatThrownBy(() -> lstm.forward(x, Tensor.of(new long[] {0, 1})))
          .hasMessageContaining("from 1 to 4, not 0");
      assertThatThrownBy(() -> lstm.forward(x, Tensor.of(new long[] {4})))
          .hasMessageContaining("one for each row");
      assertThatThrownBy(() -> lstm.forward(x, null, null, Tensor.ones(2, 1, 3)))
          .hasMessageContaining("here [1, 2, 3], not [2, 1, 3]");
      assertThatThrownBy(() -> cropping.forward(Tensor.ones(0, 2, 1, 5)))
          .hasMessageContaining("a padding of 1 leaves no output");
    }
  }

  @Test
  void settingsThatWouldDoNothingAreRefused() {
    Window window = Window.of(3).outputPadding(1);
    assertThatThrownBy(() -> GRU.builder(2, 3).dropout(0.1).build())
        .hasMessageContaining("needs 2 layers");
    assertThatThrownBy(() -> new ConvTranspose1d(1, 1, window))
        .hasMessageContaining("below the stride or the dilation");
    assertThatThrownBy(() -> new Conv1d(1, 1, window)).hasMessageContaining("only a transposed");
    assertThatThrownBy(() -> new MaxPool1d(window)).hasMessageContaining("only a transposed");
  }
}
