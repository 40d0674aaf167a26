package dev.lockstep.train.internal;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import java.util.Locale;
import java.util.function.Consumer;

/** Words a run's progress as plain lines. */
public record ProgressLines(Consumer<Notice> out) implements Listener {
  @Override
  public void onNotice(Training training, String message) {
    out.accept(Notice.info(message));
  }

  @Override
  public void onWarning(Training training, String message) {
    out.accept(Notice.warning(message));
  }

  @Override
  public void onStart(Training training) {
    int ranks = training.ranks();
    String which =
        Group.of(training.communicator()).session().isGuest() ? " ranks, " : " processes, ";
    out.accept(
        Notice.info(
            "training with "
                + (ranks > 1 ? ranks + which + "this one with " : "")
                + training.layout()
                + ", and "
                + Libtorch.blas(training.layout().threads())
                + ", on "
                + training.device()));
  }

  @Override
  public void onLog(Training training, Report period) {
    out.accept(
        Notice.info(
            String.format(
                Locale.ROOT,
                "step %d: loss %.4f, %.2f ms/step, %s",
                period.step(),
                period.metric("loss"),
                1000 * period.seconds() / period.steps(),
                speed(period))));
  }

  @Override
  public void afterValidation(Training training, Report validation) {
    if (validation.step() % training.stepsPerEpoch() != 0) {
      out.accept(Notice.info("step " + validation.step() + ": " + validation));
    }
  }

  @Override
  public void afterEpoch(Training training, Report epoch) {
    out.accept(
        Notice.info(
            "epoch "
                + epoch.epoch()
                + (training.epochs() == Integer.MAX_VALUE ? "" : "/" + training.epochs())
                + ": "
                + epoch
                + ", "
                + speed(epoch)));
  }

  @Override
  public void onEnd(Training training, History history) {
    history
        .best()
        .ifPresent(
            best ->
                out.accept(
                    Notice.info(
                        "kept the best weights, from step "
                            + best.step()
                            + " in epoch "
                            + best.epoch()
                            + ": "
                            + best)));
  }

  private static String speed(Report report) {
    return String.format(Locale.ROOT, "%,.0f rows/s", report.rows() / report.seconds());
  }
}
