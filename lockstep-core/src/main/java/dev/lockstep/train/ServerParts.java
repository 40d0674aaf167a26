package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.cluster.internal.Layouts;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.TrainerParts;
import dev.lockstep.train.internal.Worker;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds the parts of a trainer that parameter servers and evaluators use. */
final class ServerParts implements TrainerParts<Fit> {
  /** What is trained on and validated on. */
  record Data(
      Dataset train, BatchPlan plan, @Nullable Dataset validation, BatchPlan validationPlan) {}

  private final ReplicaSettings replicas;
  private final LoopSettings settings;
  private final Data data;
  private final AtomicInteger workers = new AtomicInteger();
  private Hardware.@Nullable Taken hardware;

  ServerParts(
      ReplicaSettings replicas,
      LoopSettings settings,
      Dataset train,
      @Nullable Dataset validation) {
    settings.checkMonitors(validation != null);
    this.replicas = replicas;
    this.settings = settings;
    BatchPlan plan = settings.trainingPlan(train.size(), replicas);
    BatchPlan scored = validation == null ? plan : settings.validationPlan(validation.size());
    data = new Data(train, plan, validation, scored);
  }

  @Override
  public Map<String, String> facts() {
    Map<String, String> facts =
        settings.lastingFacts(
            RowCounts.describe(data.train(), data.train().size()),
            Optional.ofNullable(data.validation())
                .map(rows -> RowCounts.describe(rows, rows.size())));
    facts.putAll(replicas.lastingFacts());
    facts.putAll(replicas.passingFacts());
    return facts;
  }

  @Override
  public Layout layout(int cores, int ranks, boolean wholeBatches) {
    int gpus = hardware().chosen().cards().size();
    if (gpus > 0) {
      return Layouts.of(gpus, cores);
    }
    return wholeBatches && replicas.replicas() == 0 && replicas.threads() == 0
        ? Layouts.of(1, cores)
        : replicas.layout(cores, ranks);
  }

  @Override
  public double clipNorm() {
    return replicas.clipNorm();
  }

  @Override
  public Fit lead(ServerStepper servers, Layout layout) {
    try (Group alone = Group.alone()) {
      return new FitRun(replicas.withRemoteTables(layout, alone), settings, data.validation())
          .onServers(data.train(), servers, hardware());
    }
  }

  @Override
  public Worker worker() {
    return new StandaloneReplica(
        replicas, settings.objective(), data, hardware().chosen().place(workers.getAndIncrement()));
  }

  @Override
  public Evaluated merge(List<byte[]> parts) {
    return Evaluation.merge(settings.objective(), Packet.readers(parts), data.validationPlan());
  }

  @Override
  public Function<Map<String, Double>, Standing> earlyStopping() {
    EarlyStopping rule =
        Objects.requireNonNullElse(
            settings.earlyStopping(), EarlyStopping.on("val_loss", Integer.MAX_VALUE));
    Patience patience = new Patience(rule, settings.higherIsBetter(rule.monitor));
    return values -> patience.observe(new Report(0, 0, 0, 0, 0, values));
  }

  @Override
  public boolean stopsEarly() {
    return settings.earlyStopping() != null;
  }

  /** Taken at first use, since a server needs none. */
  private synchronized Hardware.Taken hardware() {
    if (hardware == null) {
      hardware = replicas.hardware().takeAlone(replicas.replicas());
    }
    return hardware;
  }
}
