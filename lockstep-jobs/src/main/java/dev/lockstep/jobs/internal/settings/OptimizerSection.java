package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.AdamW;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.RmsProp;
import dev.lockstep.optim.Sgd;
import java.util.List;

/** A job's {@code optimizer}, with the option names of PyTorch. */
final class OptimizerSection {
  private OptimizerSection() {}

  static Optimizer read(Setting section) {
    String type =
        section.type().choice(List.of("sgd", "adam", "adamw", "adagrad", "rmsprop"), "adam");
    return section.checked(
        () ->
            switch (type) {
              case "sgd" -> sgd(section);
              case "adam" -> adam(section, Adam.builder(), 0);
              case "adamw" -> adam(section, AdamW.builder(), 0.01);
              case "adagrad" -> adagrad(section);
              default -> rmsProp(section);
            });
  }

  private static Optimizer sgd(Setting section) {
    return Sgd.builder()
        .learningRate(section.option("lr").number(1e-3))
        .momentum(section.option("momentum").number(0))
        .dampening(section.option("dampening").number(0))
        .weightDecay(section.option("weight_decay").number(0))
        .nesterov(section.option("nesterov").flag(false))
        .maximize(section.option("maximize").flag(false))
        .build();
  }

  private static Optimizer adam(Setting section, Adam.Builder builder, double weightDecay) {
    section
        .option("betas")
        .ifPresent(
            betas -> {
              Require.that(betas.list().size() == 2, "expected two numbers, such as [0.9, 0.999]");
              builder.betas(betas.list().get(0).number(), betas.list().get(1).number());
            });
    return builder
        .learningRate(section.option("lr").number(1e-3))
        .eps(section.option("eps").number(1e-8))
        .weightDecay(section.option("weight_decay").number(weightDecay))
        .amsgrad(section.option("amsgrad").flag(false))
        .maximize(section.option("maximize").flag(false))
        .build();
  }

  private static Optimizer adagrad(Setting section) {
    return Adagrad.builder()
        .learningRate(section.option("lr").number(1e-2))
        .learningRateDecay(section.option("lr_decay").number(0))
        .weightDecay(section.option("weight_decay").number(0))
        .initialAccumulator(section.option("initial_accumulator_value").number(0))
        .eps(section.option("eps").number(1e-10))
        .maximize(section.option("maximize").flag(false))
        .build();
  }

  private static Optimizer rmsProp(Setting section) {
    return RmsProp.builder()
        .learningRate(section.option("lr").number(1e-2))
        .alpha(section.option("alpha").number(0.99))
        .eps(section.option("eps").number(1e-8))
        .weightDecay(section.option("weight_decay").number(0))
        .momentum(section.option("momentum").number(0))
        .centered(section.option("centered").flag(false))
        .maximize(section.option("maximize").flag(false))
        .build();
  }
}
