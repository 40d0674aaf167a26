package dev.lockstep.train;

import dev.lockstep.data.Dataset;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.nn.Losses;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.tensor.Tensors;
import java.time.Duration;
import java.util.function.UnaryOperator;

/**
 * A run of {@link ReducerContract}, which says nothing of its layout. The optimizer and the timeout
 * stand apart from the other settings, since parameter servers need them too.
 */
public record Scenario(
    UnaryOperator<Trainer.Builder> settings,
    Optimizer optimizer,
    Duration stepTimeout,
    Dataset train,
    Dataset validation) {
  /** What one process has when its fit returns. */
  public record Result(Tensors state, History history) {}

  /** Each epoch ends with a batch of one row, so all workers but one then have none. */
  static Scenario standard() {
    return new Scenario(
        trainer ->
            trainer
                .model(AwkwardNetwork::new)
                .loss(Losses.crossEntropy())
                .metrics(Metrics.accuracy())
                .batchSize(10)
                .epochs(2),
        Toy.sgd(0.05),
        Duration.ofMinutes(1),
        Toy.signs(41),
        Toy.signs(13));
  }

  /** Each process calls it, and adds its layout. */
  public Trainer.Builder trainer() {
    return settings.apply(Trainer.builder().optimizer(optimizer).stepTimeout(stepTimeout));
  }

  Result fit(UnaryOperator<Trainer.Builder> layout) {
    try (Fit fit = layout.apply(trainer()).build().fit(train, validation)) {
      return new Result(
          fit.model().module().state().map(tensor -> tensor.copy().keep()), fit.history());
    }
  }

  Scenario with(UnaryOperator<Trainer.Builder> more) {
    return new Scenario(
        trainer -> more.apply(settings.apply(trainer)), optimizer, stepTimeout, train, validation);
  }

  Scenario withOptimizer(Optimizer other) {
    return new Scenario(settings, other, stepTimeout, train, validation);
  }

  Scenario withStepTimeout(Duration other) {
    return new Scenario(settings, optimizer, other, train, validation);
  }

  Scenario withData(Dataset otherTrain, Dataset otherValidation) {
    return new Scenario(settings, optimizer, stepTimeout, otherTrain, otherValidation);
  }
}
