package dev.lockstep.examples;

import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.AdamW;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedules;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.Random;

/** Trains a module of your own to tell three spirals apart: {@code examples/run Spirals [DIR]}. */
public final class Spirals {
  private static final int ARMS = 3;
  private static final int WIDTH = 64;

  /** A layer with a skip connection, and a learnt gate on it. */
  static final class Block extends Module {
    private final LayerNorm norm = child("norm", new LayerNorm(WIDTH));
    private final Linear linear = child("linear", new Linear(WIDTH, WIDTH));
    private final Parameter gate = parameter("gate", Parameter.constant(0.5, WIDTH));

    @Override
    public Tensor forward(Tensor x) {
      return x.add(linear.forward(norm.forward(x)).gelu().mul(gate.tensor()));
    }
  }

  private Spirals() {}

  public static void main(String[] arguments) {
    try (Fit fit = train()) {
      System.out.println("accuracy " + fit.history().last().metric("val_accuracy"));
      if (arguments.length > 0) {
        fit.model().save(Path.of(arguments[0]));
      }
    }
  }

  static Fit train() {
    return Trainer.builder()
        .model(
            () ->
                Sequential.of(
                    new Linear(2, WIDTH), new Block(), new Block(), new Linear(WIDTH, ARMS)))
        .loss(Losses.crossEntropy())
        .optimizer(AdamW.builder().learningRate(0.01).build())
        .schedule(Schedules.cosine(Interval.STEP))
        .metrics(Metrics.accuracy())
        .epochs(10)
        .batchSize(128)
        .build()
        .fit(points(6000, 1), points(1000, 2));
  }

  private static Dataset points(int count, long seed) {
    Random random = new Random(seed);
    float[][] points = new float[count][];
    int[] arms = new int[count];
    for (int i = 0; i < count; i++) {
      arms[i] = i % ARMS;
      double radius = 0.1 + random.nextDouble();
      double angle = 6 * radius + 2 * Math.PI * arms[i] / ARMS + 0.2 * random.nextGaussian();
      points[i] =
          new float[] {(float) (radius * Math.cos(angle)), (float) (radius * Math.sin(angle))};
    }
    return Datasets.of(points, arms);
  }
}
