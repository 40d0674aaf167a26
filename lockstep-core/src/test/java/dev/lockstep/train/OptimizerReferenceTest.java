package dev.lockstep.train;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.lockstep.Reference;
import dev.lockstep.data.Dataset;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.AdamW;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.RmsProp;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class OptimizerReferenceTest {
  private static final class Shared extends Module {
    final Parameter a = parameter("a", Parameter.normal(1, 4));
    final Parameter b = parameter("b", Parameter.normal(1, 4));
    final Linear first = child("first", new Linear(4, 4));
    final Linear second = child("second", new Linear(first.weight(), Parameter.constant(0, 4)));

    @Override
    public Tensor forward(Tensor x) {
      return second.forward(first.forward(x).tanh()).add(a.tensor().add(b.tensor()));
    }
  }

  private static DynamicTest fit(String name, Supplier<Module> model, Optimizer optimizer) {
    return dynamicTest(
        name,
        () -> {
          for (int[] layout : new int[][] {{1, 1}, {2, 2}, {7, 1}}) {
            try (Scope scope = Scope.open();
                Model start = Model.of(model.get(), Map.of())) {
              start.module().loadState(Reference.tensors("fit/" + name + "/start"));
              Trainer.Builder trainer =
                  Trainer.builder()
                      .model(model)
                      .initialWeights(start)
                      .loss(Losses.mse())
                      .optimizer(optimizer)
                      .batchSize(5)
                      .shuffle(false)
                      .replicas(layout[0])
                      .accumulation(layout[1]);
              Dataset data =
                  Toy.of(
                      Reference.tensor("fit/" + name + "/x"),
                      Reference.tensor("fit/" + name + "/y"));
              Reference.assertClose(
                  Toy.weights(name.equals("clipped") ? trainer.clipNorm(0.1) : trainer, data),
                  Reference.tensors("fit/" + name + "/end"));
            }
          }
        });
  }

  private static DynamicTest fit(String name, Optimizer optimizer) {
    return fit(
        name, name.startsWith("sparse") ? () -> Embedding.sparse(20, 3) : Toy::network, optimizer);
  }

  @TestFactory
  Stream<DynamicTest> everyOptimizerReachesPyTorchsWeightsOnAnyLayout() {
    return Stream.of(
        fit("sgd", Sgd.builder().build()),
        fit(
            "sgd_momentum",
            Sgd.builder().learningRate(0.1).momentum(0.9).dampening(0.2).weightDecay(0.1).build()),
        fit(
            "sgd_nesterov",
            Sgd.builder().learningRate(0.1).momentum(0.9).nesterov(true).maximize(true).build()),
        fit("adam", Adam.builder().build()),
        fit(
            "adam_options",
            Adam.builder()
                .learningRate(0.05)
                .betas(0.8, 0.5)
                .eps(1e-3)
                .weightDecay(0.1)
                .amsgrad(true)
                .build()),
        fit("adamw", AdamW.builder().learningRate(0.05).build()),
        fit("adagrad", Adagrad.builder().build()),
        fit(
            "adagrad_options",
            Adagrad.builder()
                .learningRate(0.1)
                .learningRateDecay(0.2)
                .weightDecay(0.1)
                .initialAccumulator(1)
                .build()),
        fit("rmsprop", RmsProp.builder().build()),
        fit(
            "rmsprop_options",
            RmsProp.builder()
                .alpha(0.9)
                .momentum(0.5)
                .centered(true)
                .weightDecay(0.1)
                .maximize(true)
                .build()),
        fit("clipped", Toy.sgd(0.5)),
        fit("sparse_sgd", Toy.sgd(0.1)),
        fit("sparse_adagrad", Adagrad.builder().learningRate(0.1).build()),
        fit("sparse_adam", Adam.builder().learningRate(0.1).build()));
  }

  @TestFactory
  Stream<DynamicTest> tiedAndSummedParametersGetPyTorchsUpdate() {
    return Stream.of(fit("shared", Shared::new, AdamW.builder().learningRate(0.05).build()));
  }
}
