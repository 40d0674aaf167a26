package dev.lockstep.examples;

import dev.lockstep.comm.Communicator;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.ImageFolder;
import dev.lockstep.nn.Conv2d;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.MaxPool2d;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.services.DataService;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.Map;

/**
 * Classifies a folder of images, with random crops and flips: {@code Images FOLDER CLASSES
 * [SERVICE.json]}. With the last argument a data service decodes them, and the weights come out the
 * same.
 */
public final class Images {
  private Images() {}

  public static void main(String[] arguments) {
    if (arguments.length < 2) {
      System.err.println("usage: Images FOLDER CLASSES [SERVICE.json]");
      System.exit(2);
    }
    Map<String, Object> settings =
        Map.of(
            "folder",
            Path.of(arguments[0]).toAbsolutePath().toString(),
            "size",
            28,
            "resize",
            32,
            "augment",
            true);
    int classes = Integer.parseInt(arguments[1]);
    try (Communicator world = Communicator.join();
        DataService service =
            arguments.length > 2
                ? DataService.at(Path.of(arguments[2])).communicator(world).connect()
                : null) {
      Dataset images =
          service == null
              ? new ImageFolder().build(settings)
              : service.dataset(ImageFolder.class, settings);
      Trainer trainer =
          Trainer.builder()
              .communicator(world)
              .model(() -> network(classes))
              .loss(Losses.crossEntropy())
              .epochs(3)
              .batchSize(64)
              .build();
      try (Fit fit = trainer.fit(images)) {
        if (world.rank() == 0) {
          fit.history()
              .epochs()
              .forEach(
                  epoch ->
                      System.out.println(
                          "epoch " + epoch.epoch() + ": loss " + epoch.metric("loss")));
        }
      }
    }
  }

  private static Module network(int classes) {
    return Sequential.of(
        new Conv2d(3, 16, 3),
        new ReLU(),
        new MaxPool2d(2),
        new Flatten(),
        new Linear(16 * 13 * 13, classes));
  }
}
