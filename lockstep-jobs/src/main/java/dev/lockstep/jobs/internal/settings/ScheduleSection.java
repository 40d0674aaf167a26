package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Setting;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedule;
import dev.lockstep.optim.Schedules;
import java.util.List;

/** A job's {@code schedule}: one, or a list whose factors multiply. */
final class ScheduleSection {
  private ScheduleSection() {}

  static Schedule read(Setting section, boolean validated, int batchSize) {
    return section.list().stream()
        .map(each -> each.checked(() -> one(each, validated, batchSize)))
        .reduce(Schedule::times)
        .orElse(Schedules.constant());
  }

  private static Schedule one(Setting section, boolean validated, int batchSize) {
    String type =
        section.type().choice(List.of("warmup", "step", "cosine", "plateau", "linear_scaling"));
    String usual = type.equals("warmup") || type.equals("cosine") ? "step" : "epoch";
    Interval interval =
        section.option("interval").choice(List.of("step", "epoch"), usual).equals("step")
            ? Interval.STEP
            : Interval.EPOCH;
    return switch (type) {
      case "warmup" -> Schedules.warmup(section.option("length").count(1), interval);
      case "step" ->
          Schedules.step(
              section.option("step_size").count(1), section.option("gamma").number(0.1), interval);
      case "linear_scaling" ->
          Schedules.linearScaling(
              section.option("base_batch_size").count(1),
              batchSize,
              section.option("warmup").count(0, 5),
              interval);
      case "cosine" -> cosine(section, interval);
      default -> plateau(section, interval, validated);
    };
  }

  private static Schedule cosine(Setting section, Interval interval) {
    double floor = section.option("floor").number(0);
    Setting length = section.option("length");
    return length.isPresent()
        ? Schedules.cosine(length.count(1), floor, interval)
        : Schedules.cosine(floor, interval);
  }

  private static Schedule plateau(Setting section, Interval interval, boolean validated) {
    String monitor = section.option("monitor").text(validated ? "val_loss" : "loss");
    return Schedules.plateau(monitor, interval)
        .factor(section.option("factor").number(0.1))
        .patience(section.option("patience").count(0, 10))
        .threshold(section.option("threshold").number(1e-4))
        .cooldown(section.option("cooldown").count(0, 0))
        .floor(section.option("floor").number(0))
        .build();
  }
}
