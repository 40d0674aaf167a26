package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.cluster.internal.Layouts;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.train.internal.Crew;
import dev.lockstep.train.internal.TrainerParts;
import dev.lockstep.train.internal.Worker;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds the parts of a trainer that parameter servers and evaluators use. */
final class Parts extends TrainerParts {
  private final ReplicaSettings replicas;
  private final LoopSettings settings;
  private final Dataset train;
  private final @Nullable Dataset validation;
  private final Loop.Data data;
  private final AtomicInteger workers = new AtomicInteger();
  private Hardware.@Nullable Taken hardware;

  Parts(
      ReplicaSettings replicas,
      LoopSettings settings,
      Dataset train,
      @Nullable Dataset validation) {
    settings.checkMonitors(validation != null);
    this.replicas = replicas;
    this.settings = settings;
    this.train = train;
    this.validation = validation;
    BatchPlan plan = settings.trainingPlan(train.size(), replicas);
    data =
        new Loop.Data(
            train,
            plan,
            validation,
            validation == null ? plan : settings.validationPlan(validation.size()));
  }

  @Override
  public Map<String, String> facts() {
    Map<String, String> facts =
        settings.lastingFacts(
            train, train.size(), validation, validation == null ? 0 : validation.size());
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
  public String device() {
    return hardware().toString();
  }

  @Override
  public List<Notice> deviceNotices() {
    return hardware().notices();
  }

  @Override
  public double clipNorm() {
    return replicas.clipNorm();
  }

  @Override
  public Fit lead(Crew crew, Layout layout) {
    try (Group alone = Group.alone()) {
      return new Run(
              replicas.withRemoteTables(layout), settings, alone, train, validation, crew, null)
          .fit();
    }
  }

  @Override
  public Worker worker() {
    return new LoneWorker(
        replicas, settings.objective(), data, hardware().chosen().place(workers.getAndIncrement()));
  }

  @Override
  public Map<String, Double> scores(List<byte[]> parts) {
    return LoopSettings.validated(
        Evaluation.merged(
            settings.objective(), parts, 0, data.validationPlan(), System.nanoTime()));
  }

  @Override
  public Function<Map<String, Double>, Verdict> judge() {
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
