package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.strategy.internal.step.TrainStep;
import dev.lockstep.strategy.internal.threads.ReplicaThreads;
import dev.lockstep.strategy.internal.threads.Watchdog;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.internal.Worker;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One replica: takes work from the chief, pulls what that needs, and runs the step. */
final class ServerWorker {
  /** A batch, which its holder frees, with the rows that it looks up. */
  private record Fetched(long step, Batch batch, TableWindows rows) {
    void free() {
      batch.tensors().forEach(Tensor::close);
    }
  }

  private final WorkerThreads process;
  private final ServerGroup servers;
  private final WorkQueue.Seat seat;
  private final Timeline timeline = new Timeline();
  private final ExecutorService fetcher =
      Executors.newSingleThreadExecutor(Daemons.named("prefetch"));
  private @Nullable CompletableFuture<Optional<Fetched>> ahead;
  private @Nullable Watchdog watchdog;

  /** The step whose rows and dense weights come without its asking, or -1. */
  private long suppliedStep = -1;

  private volatile String place = "start";

  ServerWorker(WorkerThreads process, int replica) {
    this.process = process;
    servers = process.servers();
    seat = new WorkQueue.Seat(process.context().rank(), replica);
  }

  /** Ends only by an exception, which at the job's end is {@link JobOutcome.Over}. */
  void run() {
    Libtorch.asReplica(process.layout().threads(), process.layout().replicas(), this::work);
  }

  private void work() {
    fetcher.execute(Libtorch::useOneThread);
    Duration timeout = process.context().setup.cluster().stepTimeout();
    try (Scope scope = Scope.open();
        BufferUpdates updates = BufferUpdates.collect();
        Worker worker = build(timeout);
        Watchdog steps = watch(timeout)) {
      watchdog = steps;
      ServerReducer reducer =
          new ServerReducer(
              worker,
              servers,
              (item, own) -> idly(() -> ChiefCalls.totals(process.chief(), item, own)));
      try (TrainStep step =
          new TrainStep(
              worker.weights(),
              worker.model(),
              worker.planner(),
              reducer,
              null,
              process.parts().clipNorm())) {
        serve(worker, item -> train(worker, item, step, reducer, updates));
      }
    } finally {
      fetcher.shutdownNow();
    }
  }

  /** Building the model gets the time of a start on top of a step's. */
  private Worker build(Duration timeout) {
    try (Watchdog start = watch(timeout.plus(process.context().setup.variables().startTimeout()))) {
      return process.parts().worker();
    }
  }

  private Watchdog watch(Duration timeout) {
    return Watchdog.overThisThread(
        () -> place + ": replica " + seat.replica(), timeout, process.outcome()::fail);
  }

  private void serve(Worker worker, Function<WorkItem, byte[]> train) {
    List<Buffer> buffers = ReplicaModels.distinctBuffers(worker.model());
    ChiefBuffers chiefs = process.buffers();
    if (chiefs != null) {
      chiefs.shareWith(buffers);
    }
    timeline.attach();
    for (Packet.Reader answer = next(-1, new byte[0]); ; ) {
      WorkItem item = WorkItem.read(answer);
      boolean validates = item.kind() == WorkItem.Kind.VALIDATION;
      place = validates ? "evaluation" : "step " + (item.step() + 1);
      byte[] report;
      try (Scope scope = Scope.open()) {
        if (chiefs == null) {
          ChiefBuffers.load(answer.bytes(), buffers);
        }
        report =
            validates
                ? Timeline.during(Timeline.Phase.VALIDATION, () -> validate(worker, item))
                : train.apply(item);
      } catch (RuntimeException e) {
        throw ReplicaThreads.placed(place, "replica " + seat.replica(), e);
      }
      answer = next(item.ticket(), report);
    }
  }

  private Packet.Reader next(long ticket, byte[] report) {
    return idly(() -> ChiefCalls.next(process.chief(), seat, ticket, report));
  }

  private <T> T idly(Supplier<T> wait) {
    return requireNonNull(watchdog).excusing(() -> Timeline.during(Timeline.Phase.WAITING, wait));
  }

  private byte[] validate(Worker worker, WorkItem item) {
    suppliedStep = -1;
    servers.pull(
        new TableWindows(worker.model(), Tensors.none(), servers.size()),
        worker.weights().store.weights);
    return worker.evaluate(
        item.part(),
        item.parts(),
        batch -> {
          requireNonNull(watchdog).beat();
          rowsFor(worker, batch).show();
        });
  }

  private byte[] train(
      Worker worker, WorkItem item, TrainStep step, ServerReducer reducer, BufferUpdates updates) {
    Fetched fetched = Timeline.during(Timeline.Phase.DATA, () -> take(worker, item));
    try {
      // With no bound on staleness, rows that were fetched a step ago will do.
      if (item.step() != suppliedStep) {
        Timeline.during(
            Timeline.Phase.COMMUNICATION,
            () -> servers.pull(fetched.rows(), worker.weights().store.weights));
      }
      suppliedStep = item.runsOn() ? item.upcoming() : -1;
      fetched.rows().show();
      if (item.upcoming() >= 0) {
        ahead = CompletableFuture.supplyAsync(() -> fetch(worker, item.upcoming(), item), fetcher);
      }
      reducer.begin(item, fetched.rows());
      StepResult result =
          step.run(
              worker.microBatches(fetched.batch(), item.step(), item.part()),
              new StepHeader(new LossTotals(), fetched.batch().rows(), item.rate(), 0),
              updates);
      Optional.ofNullable(process.buffers()).ifPresent(chiefs -> chiefs.learn(reducer.buffers()));
      Map<Integer, double[]> sums = new TreeMap<>();
      reducer.buffers().forEach((index, update) -> sums.put(index, update.sums().toDoubleArray()));
      double norm = result.gradientNorm().getAsDouble();
      return new StepReport(
              result.loss(),
              result.rows(),
              norm,
              seat,
              timeline.drain(true),
              worker.planner().summary().orElse(""),
              sums)
          .bytes();
    } finally {
      fetched.free();
    }
  }

  private Fetched take(Worker worker, WorkItem item) {
    Fetched early = ahead == null ? null : Daemons.result(ahead).orElse(null);
    ahead = null;
    if (early != null && early.step() == item.step()) {
      return early;
    } else if (early != null) {
      early.free();
    }
    return fetch(worker, item.step(), item)
        .orElseThrow(
            () -> new LockstepException("the chief has given this step to another worker"));
  }

  /** Empty for a step of a stream whose batch the chief does not hold now. */
  private Optional<Fetched> fetch(Worker worker, long step, WorkItem like) {
    try (Scope scope = Scope.open()) {
      Optional<Batch> read =
          worker.readsStream()
              ? ChiefCalls.samples(process.chief(), step, like.part(), like.parts())
                  .map(worker::batchOf)
              : Optional.of(worker.read(step, like.part(), like.parts()));
      return read.map(
          batch -> {
            TableWindows rows = rowsFor(worker, batch);
            return new Fetched(step, batch.map(tensor -> tensor.detach().keep()), rows);
          });
    }
  }

  private TableWindows rowsFor(Worker worker, Batch batch) {
    return servers.pull(new TableWindows(worker.model(), batch.inputs(), servers.size()), null);
  }
}
