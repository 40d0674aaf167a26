import dev.lockstep.comm.Communicator;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.Training;

/**
 * Fits twice, with no checkpoints, and then meets once more. The rank that the argument names dies
 * in the first fit.
 */
public final class LosingARank {
  private LosingARank() {}

  public static void main(String[] arguments) {
    System.out.println("started");
    Tensor.manualSeed(1);
    Tensor x = Tensor.randn(602, 4);
    Dataset rows =
        Datasets.builder().input("x", x).label("y", x.select(1, 0).gt(0).to(DType.INT64)).build();
    Listener faults =
        new Listener() {
          @Override
          public void afterStep(Training training, Report step) {
            // Its last batch has fewer rows than there are workers.
            if (step.step() == 310) {
              training.communicator().barrier();
              if (arguments[0].equals(System.getenv("LOCKSTEP_RANK"))) {
                Runtime.getRuntime().halt(9);
              }
              training.communicator().barrier();
            }
          }
        };
    Listener later =
        new Listener() {
          @Override
          public void afterStep(Training training, Report step) {
            if (step.step() == 310) {
              System.out.println("heard of the step");
            }
          }
        };
    for (int fit = 1; fit <= 2; fit++) {
      Trainer trainer =
          Trainer.builder()
              .model(
                  () ->
                      Sequential.of(
                          new Linear(4, 8),
                          BatchNorm.synchronised(8),
                          new Tanh(),
                          new Linear(8, 2)))
              .loss(Losses.crossEntropy())
              .batchSize(20)
              .replicas(2)
              .epochs(12 / fit)
              .listener(faults)
              .listener(later)
              .build();
      try (Fit trained = trainer.fit(rows, rows)) {
        System.out.println("fit " + fit + ": loss " + trained.history().last().metric("val_loss"));
      }
    }
    try (Communicator world = Communicator.join()) {
      System.out.println("met as rank " + world.rank() + " of " + world.size());
    }
  }
}
