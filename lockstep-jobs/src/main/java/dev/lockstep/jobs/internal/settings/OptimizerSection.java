package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.AdamW;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.OptimizerOptions;
import dev.lockstep.optim.ParameterGroup;
import dev.lockstep.optim.RmsProp;
import dev.lockstep.optim.Sgd;
import dev.lockstep.train.Trainer;
import java.util.List;

/** A job's {@code optimizer}, with the option names of PyTorch. */
final class OptimizerSection {
  private OptimizerSection() {}

  /** Gives the trainer the optimizer and its groups, and returns the optimizer. */
  static Optimizer read(Setting section, Trainer.Builder trainer) {
    String type =
        section.type().choice(List.of("sgd", "adam", "adamw", "adagrad", "rmsprop"), "adam");
    Optimizer optimizer = section.checked(() -> optimizer(section, type));
    for (Setting group : section.option("groups").list()) {
      trainer.parameterGroup(group.checked(() -> group(group)));
    }
    trainer.optimizer(optimizer);
    return optimizer;
  }

  private static Optimizer optimizer(Setting section, String type) {
    double rate = type.equals("adagrad") || type.equals("rmsprop") ? 1e-2 : 1e-3;
    OptimizerOptions<?> builder =
        switch (type) {
          case "sgd" -> sgd(section);
          case "adam" -> adam(section, Adam.builder());
          case "adamw" -> adam(section, AdamW.builder());
          case "adagrad" -> adagrad(section);
          default -> rmsProp(section);
        };
    return builder
        .learningRate(section.option("lr").number(rate))
        .weightDecay(section.option("weight_decay").number(type.equals("adamw") ? 0.01 : 0))
        .maximize(section.option("maximize").flag(false))
        .build();
  }

  private static ParameterGroup group(Setting section) {
    List<String> patterns = section.get("match").require().texts();
    ParameterGroup group =
        ParameterGroup.of(patterns.toArray(String[]::new))
            .except(section.get("except").texts().toArray(String[]::new));
    Setting rate = section.get("lr");
    Setting decay = section.get("weight_decay");
    Require.that(rate.isPresent() || decay.isPresent(), "a group needs an lr or a weight_decay");
    group = rate.isPresent() ? group.learningRate(rate.number()) : group;
    return decay.isPresent() ? group.weightDecay(decay.number()) : group;
  }

  private static Sgd.Builder sgd(Setting section) {
    return Sgd.builder()
        .momentum(section.option("momentum").number(0))
        .dampening(section.option("dampening").number(0))
        .nesterov(section.option("nesterov").flag(false));
  }

  private static Adam.Builder adam(Setting section, Adam.Builder builder) {
    section.option("betas").ifPresent(betas -> readBetas(betas.list(), builder));
    return builder
        .eps(section.option("eps").number(1e-8))
        .amsgrad(section.option("amsgrad").flag(false));
  }

  private static void readBetas(List<Setting> betas, Adam.Builder builder) {
    Require.that(betas.size() == 2, "expected two numbers, such as [0.9, 0.999]");
    builder.betas(betas.get(0).number(), betas.get(1).number());
  }

  private static Adagrad.Builder adagrad(Setting section) {
    return Adagrad.builder()
        .learningRateDecay(section.option("lr_decay").number(0))
        .initialAccumulator(section.option("initial_accumulator_value").number(0))
        .eps(section.option("eps").number(1e-10));
  }

  private static RmsProp.Builder rmsProp(Setting section) {
    return RmsProp.builder()
        .alpha(section.option("alpha").number(0.99))
        .eps(section.option("eps").number(1e-8))
        .momentum(section.option("momentum").number(0))
        .centered(section.option("centered").flag(false));
  }
}
