package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.nio.file.Path;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Training with parameter servers, which {@code lockstep-services} provides. Each process calls the
 * method of its role. All return once the chief has, or throw the job's first failure.
 */
public interface Servers {
  String MISSING = "parameter servers need lockstep-services on the class path";

  /** {@code folder} is the run folder, if the user named one. */
  record Setup(
      Roles roles,
      Variables variables,
      @Nullable Path folder,
      ClusterSection cluster,
      Consumer<Notice> notes) {}

  /** What a trainer has once its data is staged. All must have the same {@code settings}. */
  record Assignment(TrainerParts<Fit> parts, Map<String, String> settings) {
    static Assignment of(
        Trainer trainer, Dataset train, @Nullable Dataset validation, JsonNode job) {
      TrainerParts<Fit> parts = TrainerParts.of(trainer, train, validation);
      Map<String, String> settings = FlatSettings.ofRank(job);
      settings.putAll(parts.facts());
      return new Assignment(parts, settings);
    }
  }

  static Servers load() {
    return ServiceLoader.load(Servers.class, Servers.class.getClassLoader())
        .findFirst()
        .orElseThrow(() -> new BadInputException(MISSING));
  }

  /**
   * {@code body} gets the means to train, and completes {@code encoders} for the other tasks. The
   * servers live until it returns.
   */
  void lead(
      Setup setup, CompletableFuture<String> encoders, Consumer<Function<Assignment, Fit>> body);

  /** {@code prepare} gets the chief's encoders. */
  void work(Setup setup, Function<String, Assignment> prepare);

  /** Both functions get the chief's encoders. {@code first} gives a file of first weights. */
  void serve(
      Setup setup, Function<String, Optimizer> optimizer, @Nullable Function<String, Path> first);
}
