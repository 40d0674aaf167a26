package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.data.Dataset;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Trains with the planned step and with the eager one, and compares what they do. */
final class EagerOracle {
  static final String PLANNED = "the step is planned";

  private EagerOracle() {}

  /** Under SGD at a rate of 1, how far a weight moves in a step is its gradient. */
  static void assertSameGradients(
      String what, Supplier<Trainer.Builder> trainer, Dataset data, double tolerance) {
    List<String> notices = new ArrayList<>();
    Tensors first =
        Toy.weights(trainer.get().eager(true).optimizer(Toy.sgd(0)).stepsPerEpoch(1), data);
    Tensors eager = Toy.weights(trainer.get().eager(true), data);
    Tensors planned = Toy.weights(trainer.get().listener(telling(notices)), data);

    assertThat(notices).as(what).contains(PLANNED);
    double largest =
        eager.asMap().keySet().stream()
            .mapToDouble(name -> distance(eager.get(name), first.get(name)))
            .max()
            .orElseThrow();
    eager
        .asMap()
        .forEach(
            (name, expected) ->
                assertThat(distance(planned.get(name), expected))
                    .as("%s of %s", name, what)
                    .isLessThanOrEqualTo(
                        tolerance * (distance(expected, first.get(name)) + largest / 100) + 1e-6));
  }

  /** Also checks that the model has a plan for inference. */
  static void assertSameOutputs(String what, Module module, Tensors inputs) {
    module.setTraining(false);
    try (Planner planner = new Planner(module, false, null)) {
      Tensors eager = Autograd.withoutGradients(() -> module.forward(inputs));
      Tensors planned = Autograd.withoutGradients(() -> planner.infer(inputs)).orElseThrow();
      assertThat(planned.asMap().keySet()).containsExactlyElementsOf(eager.asMap().keySet());
      eager
          .asMap()
          .forEach(
              (name, expected) -> {
                assertThat(planned.get(name).shape()).as(what).isEqualTo(expected.shape());
                assertThat(distance(planned.get(name), expected))
                    .as("%s of %s", name, what)
                    .isLessThan(2e-5 * (1 + expected.abs().max().item()));
              });
    }
  }

  static Listener telling(List<String> notices) {
    return new Listener() {
      @Override
      public void onNotice(Training training, String message) {
        notices.add(message);
      }
    };
  }

  private static double distance(Tensor first, Tensor second) {
    return first.to(DType.FLOAT64).sub(second.to(DType.FLOAT64)).abs().max().item();
  }
}
