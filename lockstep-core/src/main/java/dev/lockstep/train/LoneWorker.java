package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.data.Batch;
import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.metrics.internal.Scores;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.strategy.internal.LoneGradient;
import dev.lockstep.strategy.internal.ReplicaModels;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.train.internal.Worker;
import java.util.function.Consumer;

/**
 * Reads, differentiates and scores by itself, with the rows and random numbers that a {@link
 * Replica} would have. The thread that makes it uses it. Its weights stay on the host, where the
 * servers' arrive, and go to its GPU as they are used.
 */
final class LoneWorker implements Worker {
  private final ReplicaSettings settings;
  private final Objective objective;
  private final Loop.Data data;
  private final Module model;
  private final Modes modes;
  private final LoneGradient gradient;

  LoneWorker(ReplicaSettings settings, Objective objective, Loop.Data data, int place) {
    Gpus.enter(place);
    this.settings = settings;
    this.objective = objective;
    this.data = data;
    model = RemoteTable.detachAll(ReplicaModels.make(settings.model(), settings.seed()));
    // Frozen weights never come from the servers.
    settings.initialWeights().applyTo(model);
    modes = new Modes(model);
    gradient = new LoneGradient(model);
  }

  @Override
  public Module model() {
    return model;
  }

  @Override
  public LoneGradient gradient() {
    return gradient;
  }

  @Override
  public Batch read(long step, int slice, int slices) {
    long epoch = step / data.plan().stepsPerEpoch();
    long within = step % data.plan().stepsPerEpoch();
    return settings.read(
        data.train(), data.plan().rows(epoch, within, slice, slices), epoch, within, slice);
  }

  @Override
  public LossTotals differentiate(Batch batch, long step, int slice, int slices) {
    modes.resumeTraining();
    return gradient.differentiate(
        settings.microBatches(
            Hardware.sendAhead(batch, Gpus.ofThread()),
            rows -> objective.trainingLoss(model, rows),
            step,
            slice),
        slices);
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
              objective.score(model, Hardware.sendAhead(batch, Gpus.ofThread()), own);
              return true;
            });
      }
    }
    return own.write(new Packet()).bytes();
  }

  @Override
  public void close() {
    gradient.close();
    model.close();
  }
}
