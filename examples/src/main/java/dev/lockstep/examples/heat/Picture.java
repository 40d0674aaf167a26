package dev.lockstep.examples.heat;

import dev.lockstep.model.Model;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import javax.imageio.ImageIO;

/**
 * Draws {@code heat.png} into a study's run folder: for one plate at four times, the solver above
 * and the surrogate below.
 */
public final class Picture {
  private static final float[] TEMPERATURES = {150, 480, 120, 260, 400};
  private static final List<Integer> SHOWN = List.of(0, 4, 14, 39);
  private static final int ZOOM = 5;
  private static final int PANEL = (Plate.SIDE + 2) * ZOOM;

  private Picture() {}

  public static void main(String[] arguments) throws IOException {
    Path run = Path.of(arguments[0]);
    Plate plate =
        new Plate(
            TEMPERATURES[0], TEMPERATURES[1], TEMPERATURES[2], TEMPERATURES[3], TEMPERATURES[4]);
    BufferedImage image =
        new BufferedImage(SHOWN.size() * PANEL, 2 * PANEL, BufferedImage.TYPE_INT_ARGB);
    double squares = 0;
    try (Model model = Model.load(run, Picture::network);
        Scope scope = Scope.open()) {
      for (int step = 0; step < Plate.STEPS; step++) {
        // A study gives its network the parameters and the time, each from -1 to 1.
        Tensor input =
            Tensor.cat(
                List.of(
                    Tensor.of(TEMPERATURES).sub(300).div(200),
                    Tensor.of(new float[] {2f * step / (Plate.STEPS - 1) - 1})),
                0);
        Tensor guess = model.predict(input.unsqueeze(0)).squeeze(0).mul(100).add(300);
        float[] truth = plate.advance();
        squares += guess.sub(Tensor.of(truth)).square().mean().item();
        if (SHOWN.contains(step)) {
          draw(image, truth, SHOWN.indexOf(step), 0);
          draw(image, guess.toFloatArray(), SHOWN.indexOf(step), 1);
        }
      }
    }
    ImageIO.write(image, "png", run.resolve("heat.png").toFile());
    System.out.printf(
        Locale.ROOT,
        "RMSE %.2f degrees on the plate in %s%n",
        Math.sqrt(squares / Plate.STEPS),
        run.resolve("heat.png"));
  }

  private static Module network() {
    return Sequential.of(
        new Linear(6, 128),
        new ReLU(),
        new Linear(128, 128),
        new ReLU(),
        new Linear(128, Plate.SIDE * Plate.SIDE));
  }

  /** From blue at 100 degrees, through white, to red at 500. */
  private static void draw(BufferedImage image, float[] field, int column, int row) {
    for (int y = 0; y < Plate.SIDE * ZOOM; y++) {
      for (int x = 0; x < Plate.SIDE * ZOOM; x++) {
        float heat =
            Math.max(
                -1,
                Math.min(
                    1, (field[(Plate.SIDE - 1 - y / ZOOM) * Plate.SIDE + x / ZOOM] - 300) / 200));
        image.setRGB(
            column * PANEL + ZOOM + x,
            row * PANEL + ZOOM + y,
            new Color(1 + Math.min(0, heat), 1 - Math.abs(heat), 1 - Math.max(0, heat)).getRGB());
      }
    }
  }
}
