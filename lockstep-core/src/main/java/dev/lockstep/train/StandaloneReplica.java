package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.data.Batch;
import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.Scores;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.optim.Sgd;
import dev.lockstep.strategy.internal.step.MicroBatch;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.UpdateRule;
import dev.lockstep.strategy.internal.weights.WeightAverage;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.Worker;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Reads, differentiates and scores by itself, with the rows and random numbers that a {@link
 * Replica} would have. The thread that makes it uses it. Its weights stay on the host, where the
 * servers' arrive, and go to its GPU as they are used.
 */
final class StandaloneReplica implements Worker {
  private final ReplicaSettings settings;
  private final Objective objective;
  private final ServerParts.Data data;
  private final Module model;
  private final Modes modes;
  private final Planner planner;
  private final SharedWeights weights;

  StandaloneReplica(
      ReplicaSettings settings, Objective objective, ServerParts.Data data, int place) {
    Gpus.enter(place);
    this.settings = settings;
    this.objective = objective;
    this.data = data;
    model = RemoteTable.detachAll(ReplicaModels.make(settings.model(), settings.seed()));
    // Frozen weights never come from the servers.
    settings.initialWeights().applyTo(model);
    modes = new Modes(model);
    planner = settings.hardware().planner(model, place != Gpus.HOST);
    weights =
        new SharedWeights(
            model, UpdateRule.of(model, Sgd.builder().build(), List.of(), WeightAverage.NONE));
  }

  @Override
  public Module model() {
    return model;
  }

  @Override
  public Planner planner() {
    return planner;
  }

  @Override
  public SharedWeights weights() {
    return weights;
  }

  @Override
  public Batch read(long step, int slice, int slices) {
    long epoch = step / data.plan().stepsPerEpoch();
    long within = step % data.plan().stepsPerEpoch();
    // The rows that a model looks up may follow from the step's shared seed.
    settings.seedStep(step, slice, 0);
    return settings.read(
        data.train(), data.plan().rows(epoch, within, slice, slices), epoch, within, slice);
  }

  @Override
  public boolean readsStream() {
    return data.train() instanceof SampleStream;
  }

  @Override
  public Batch batchOf(List<byte[]> samples) {
    SampleStream stream = (SampleStream) data.train();
    return samples.isEmpty()
        ? Batch.empty()
        : stream.features().finish(stream.layout().batchOf(samples, Batch::new));
  }

  @Override
  public List<Supplier<MicroBatch>> microBatches(Batch batch, long step, int slice) {
    modes.resumeTraining();
    return settings.microBatches(
        Hardware.sendAhead(batch, Gpus.ofThread()),
        rows -> objective.trainingLoss(model, rows),
        objective.terms(),
        step,
        slice);
  }

  @Override
  public byte[] evaluate(int part, int parts, Consumer<Batch> before) {
    modes.suspendTraining();
    Scores own = new Scores(objective.scored());
    for (long step = part; step < data.validationPlan().stepsPerEpoch(); step += parts) {
      try (Scope scope = Scope.open()) {
        Batch batch =
            settings.read(
                requireNonNull(data.validation()), data.validationPlan().rows(0, step), 0, step, 0);
        before.accept(batch);
        Autograd.withoutGradients(
            () -> {
              objective.score(model, planner, Hardware.sendAhead(batch, Gpus.ofThread()), own);
              return true;
            });
      }
    }
    return own.write(new Packet()).bytes();
  }

  @Override
  public void close() {
    planner.close();
    weights.close();
    model.close();
  }
}
