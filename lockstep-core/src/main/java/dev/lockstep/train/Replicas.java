package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.internal.Require;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.ReplicaModels;
import dev.lockstep.strategy.internal.ReplicaStep;
import dev.lockstep.strategy.internal.ReplicaThreads;
import dev.lockstep.strategy.internal.SharedWeights;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Libtorch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Threads that train one shared copy of a model. {@link Trainer} runs on them, and so can a loop of
 * your own:
 *
 * <pre>{@code
 * try (Replicas replicas = Replicas.builder().model(Net::new).batchSize(128).build()) {
 *   replicas.run(replica -> {
 *     for (Batch batch : replica.batches(data, 0)) {
 *       replica.step(batch, rows -> loss.apply(
 *           replica.model().forward(rows.inputs().only()), rows.labels().only()));
 *     }
 *   });
 *   replicas.model().save(Path.of("run"));
 * }
 * }</pre>
 */
public final class Replicas implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Replicas.class);

  private final ReplicaSettings settings;
  private final Layout layout;
  private final List<Module> models = new ArrayList<>();
  private final @Nullable SharedWeights shared;
  private long steps;
  private boolean modelReleased;
  private boolean abandoned;
  private boolean closed;

  /** For training, or with {@code trained} for reading that module's weights. */
  Replicas(ReplicaSettings settings, @Nullable Module trained) {
    this.settings = settings;
    layout = settings.layout();
    LOG.info("{}, with {}", layout, Libtorch.blas());
    SharedWeights weights = null;
    try {
      Module source = trained;
      if (source == null) {
        source = ReplicaModels.make(settings.model(), settings.seed());
        models.add(source);
        weights = prepare(source, settings);
      }
      while (models.size() < layout.replicas()) {
        Module twin = ReplicaModels.make(settings.model(), settings.seed());
        ReplicaModels.share(source, twin);
        Require.that(
            !models.contains(twin), "the model supplier must build a new module each time");
        models.add(twin);
      }
    } catch (RuntimeException e) {
      if (weights != null) {
        weights.close();
      }
      throw e;
    }
    shared = weights;
  }

  public static Builder builder() {
    return new Builder();
  }

  public Layout layout() {
    return layout;
  }

  /**
   * Runs {@code body} on every replica at once. All must make the same steps and collectives in the
   * same order. If one throws, all stop, and that exception is the cause of the one thrown here. A
   * later call goes on from the same weights and optimizer state.
   */
  public synchronized void run(Consumer<Replica> body) {
    if (closed || abandoned) {
      throw new IllegalStateException(
          closed ? "these replicas are closed" : "a replica of the last run is still stuck");
    }
    ReplicaThreads threads = new ReplicaThreads(layout, settings.stepTimeout());
    List<Replica> replicas = new ArrayList<>();
    // The steps' views are freed together, once no replica can be using them.
    Scope views = Scope.open();
    for (Module model : models) {
      ReplicaStep step =
          shared == null
              ? null
              : new ReplicaStep(
                  shared, model, threads.rendezvous(), replicas.size(), settings.clipNorm());
      replicas.add(new Replica(settings, threads, replicas.size(), model, step, steps));
    }
    try {
      threads.run(index -> replicas.get(index).run(body));
    } finally {
      steps = replicas.get(0).steps();
      abandoned = threads.isAnyAlive();
      if (abandoned) {
        views.abandon();
      } else {
        replicas.forEach(Replica::freeGradients);
        views.close();
      }
    }
  }

  /** The model as it is now, for use between runs. It is freed with these replicas. */
  public Model model() {
    return Model.of(models.get(0), Map.of("seed", settings.seed(), "steps", steps));
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (abandoned) {
      return;
    }
    if (shared != null) {
      shared.close();
    }
    models.stream().skip(modelReleased ? 1 : 0).forEach(Module::close);
  }

  /** Hands the model over: it now outlives these replicas. */
  Model release() {
    modelReleased = true;
    return model();
  }

  private static SharedWeights prepare(Module model, ReplicaSettings settings) {
    try (Scope scope = Scope.open()) {
      settings.initialWeights().accept(model);
    }
    return new SharedWeights(model, settings.optimizer());
  }

  /** Collects the settings of {@link Replicas}. */
  public static final class Builder extends ReplicaOptions<Builder> {
    private Builder() {}

    /** Builds the models and the optimizer's state. */
    public Replicas build() {
      return new Replicas(replicaSettings(), null);
    }
  }
}
