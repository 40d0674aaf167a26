package dev.lockstep.train;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.Stepper;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongToDoubleFunction;
import java.util.function.Predicate;

/**
 * Has parameter servers take a stream's steps. The chief draws the batches that are at hand, and
 * all of those are trained on before the loop goes on, so a checkpoint finds none half used.
 */
record StreamStepper(ServerStepper servers, StreamBatches source) implements Stepper {
  /** The most steps that a checkpoint or a signal waits for. */
  private static final int MOST_AT_ONCE = 64;

  @Override
  public int advance(
      long first, long until, int votes, LongToDoubleFunction rate, Predicate<StepResult> goOn) {
    List<List<byte[]>> batches = source.drawAlone(first, Math.min(MOST_AT_ONCE, until - first));
    servers.takeAll(
        first,
        batches,
        rate,
        result -> {
          boolean unused = goOn.test(result);
        });
    return votes;
  }

  @Override
  public Optional<Evaluated> validate(BooleanSupplier giveUp) {
    return servers.validate(giveUp);
  }

  @Override
  public int ranks() {
    return servers.ranks();
  }

  @Override
  public List<TimelineSummary> timelines(boolean withSpans) {
    return servers.timelines(withSpans);
  }

  @Override
  public Optional<String> suspension() {
    return servers.suspension();
  }

  @Override
  public List<Notice> news() {
    return servers.news();
  }
}
