package dev.lockstep.train;

import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.Locale;
import java.util.function.Consumer;

/** A listener that words a run's progress as plain lines, as the command does. */
public record ProgressLines(Consumer<String> lines, Consumer<String> warnings) implements Listener {
  @Override
  public void onNotice(Training training, String message) {
    lines.accept(message);
  }

  @Override
  public void onWarning(Training training, String message) {
    warnings.accept(message);
  }

  @Override
  public void onStart(Training training) {
    int ranks = training.ranks();
    String which = training.replicas.ranks().session().isEmbedded() ? " ranks, " : " processes, ";
    String among = ranks > 1 ? ranks + which + "this one with " : "";
    String blas = Libtorch.blas();
    lines.accept(
        "training with "
            + among
            + training.layout()
            + ", and "
            + blas
            + ", on "
            + training.device());
  }

  @Override
  public void onLog(Training training, Report period) {
    lines.accept(
        String.format(
            Locale.ROOT,
            "step %d: loss %.4f, %.2f ms/step, %s",
            period.step(),
            period.metric("loss"),
            1000 * period.seconds() / period.steps(),
            speed(period)));
  }

  @Override
  public void afterValidation(Training training, Report validation) {
    if (validation.step() % training.stepsPerEpoch() != 0) {
      lines.accept("step " + validation.step() + ": " + validation);
    }
  }

  @Override
  public void afterEpoch(Training training, Report epoch) {
    String of = training.epochs() == Integer.MAX_VALUE ? "" : "/" + training.epochs();
    lines.accept("epoch " + epoch.epoch() + of + ": " + epoch + ", " + speed(epoch));
  }

  @Override
  public void onEnd(Training training, History history) {
    Report best = history.best().orElse(null);
    if (best != null) {
      lines.accept(
          "kept the best weights, from step "
              + best.step()
              + " in epoch "
              + best.epoch()
              + ": "
              + best);
    }
  }

  private static String speed(Report report) {
    return String.format(Locale.ROOT, "%,.0f rows/s", report.rows() / report.seconds());
  }
}
