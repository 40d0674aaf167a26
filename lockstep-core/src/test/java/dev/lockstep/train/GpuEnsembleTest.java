package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.model.internal.networks.ReferenceEnsemble;
import dev.lockstep.tensor.Device;
import org.junit.jupiter.api.Test;

/** The default model makes its constants and its dropout's sequence on the host. */
class GpuEnsembleTest extends OnGpus {
  private final ReferenceEnsemble ensemble = new ReferenceEnsemble(0.25);

  private Trainer.Builder trainer(Device device, int replicas) {
    Trainer.Builder trainer =
        Trainer.builder()
            .model(ensemble.spec.factory())
            .optimizer(Toy.sgd(0.1))
            .batchSize(4)
            .epochs(2)
            .device(device)
            .replicas(replicas);
    ensemble.spec.labels().forEach(label -> trainer.loss(label.name(), ensemble.loss(label)));
    return trainer;
  }

  @Test
  void withDropoutItReachesTheWeightsAndAnswersOfTheCpu() {
    Batch batch = ensemble.rows();
    Datasets.Builder columns = Datasets.builder();
    batch.inputs().asMap().forEach(columns::input);
    batch.labels().asMap().forEach(columns::label);
    Dataset rows = columns.build();

    Trainer cpu = trainer(Device.CPU, 2).build();
    try (Fit fit = cpu.fit(rows)) {
      Toy.assertClose(
          Toy.weights(trainer(Device.CUDA, 1), rows), fit.model().module().state(), 2e-5);
      Toy.assertClose(
          trainer(Device.CUDA, 1).build().predict(fit.model(), rows),
          cpu.predict(fit.model(), rows),
          2e-5);
    }
  }
}
