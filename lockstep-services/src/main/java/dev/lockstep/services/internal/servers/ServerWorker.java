package dev.lockstep.services.internal.servers;

import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.strategy.internal.LoneGradient;
import dev.lockstep.strategy.internal.ReplicaThreads;
import dev.lockstep.strategy.internal.Step;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.internal.Worker;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One replica: takes orders from the chief, pulls what they need, and pushes their gradients. */
final class ServerWorker {
  /** A batch, which its holder frees, with the rows that it looks up. */
  private record Supplies(long step, Batch batch, TableWindows rows) {
    void free() {
      batch.tensors().forEach(Tensor::close);
    }
  }

  final WorkQueue.Seat seat;
  private final WorkerThreads team;
  private final Timeline timeline = new Timeline();
  private final ExecutorService fetcher =
      Executors.newSingleThreadExecutor(Daemons.named("prefetch"));
  private @Nullable CompletableFuture<Supplies> ahead;

  /** The step whose rows and dense weights come without its asking, or -1. */
  private long suppliedStep = -1;

  private volatile String place = "start";

  /** How long the present work has lasted; negative while it waits for the chief. */
  private final AtomicLong busyTicks;

  ServerWorker(WorkerThreads team, WorkQueue.Seat seat) {
    this.team = team;
    this.seat = seat;
    // Building the model gets the time of a start on top of a step's.
    busyTicks =
        new AtomicLong(
            -team.station().setup.variables().startTimeout().dividedBy(WorkerThreads.TICK));
  }

  long tick() {
    return busyTicks.incrementAndGet();
  }

  String place() {
    return place;
  }

  /** Ends only by an exception, which at the job's end is {@link JobOutcome.Over}. */
  void run() {
    Libtorch.asReplica(team.layout().threads(), team.layout().replicas(), this::work);
  }

  private void work() {
    fetcher.execute(Libtorch::useOneThread);
    try (Scope scope = Scope.open();
        BufferUpdates updates = BufferUpdates.collect();
        Worker worker = team.parts().worker()) {
      List<Buffer> buffers = ChiefBuffers.of(worker.model());
      ChiefBuffers chiefs = team.buffers();
      if (chiefs != null) {
        chiefs.shareWith(buffers);
      }
      timeline.attach();
      long ticket = -1;
      byte[] report = new byte[0];
      while (true) {
        Packet.Reader answer = waiting(ticket, report);
        WorkItem order = WorkItem.read(answer);
        place =
            order.kind() == WorkItem.Kind.VALIDATION ? "evaluation" : "step " + (order.step() + 1);
        try (Scope step = Scope.open()) {
          if (chiefs == null) {
            ChiefBuffers.load(answer.bytes(), buffers);
          }
          report =
              order.kind() == WorkItem.Kind.VALIDATION
                  ? Timeline.during(Timeline.Phase.VALIDATION, () -> validate(worker, order))
                  : train(worker, order, () -> updates.drainBy(buffers));
        } catch (RuntimeException e) {
          throw ReplicaThreads.placed(place, seat.replica(), e);
        }
        ticket = order.ticket();
      }
    } finally {
      fetcher.shutdownNow();
    }
  }

  private Packet.Reader waiting(long ticket, byte[] report) {
    return idly(() -> ChiefCalls.next(team.hub(), seat, ticket, report));
  }

  private <T> T idly(Supplier<T> wait) {
    busyTicks.set(Long.MIN_VALUE);
    T result = Timeline.during(Timeline.Phase.WAITING, wait);
    busyTicks.set(0);
    return result;
  }

  private byte[] validate(Worker worker, WorkItem order) {
    team.servers()
        .pull(
            new TableWindows(worker.model(), Tensors.none(), team.servers().size()),
            worker.gradient().weights());
    return worker.evaluate(
        order.part(),
        order.parts(),
        batch -> {
          busyTicks.set(0);
          team.servers()
              .pull(new TableWindows(worker.model(), batch.inputs(), team.servers().size()), null)
              .show();
        });
  }

  private byte[] train(
      Worker worker, WorkItem order, Supplier<Map<Integer, BufferUpdates.Update>> updates) {
    Supplies supplies = Timeline.during(Timeline.Phase.DATA, () -> take(worker, order));
    try {
      boolean together = order.kind() == WorkItem.Kind.SLICE;
      TableWindows rows = supplies.rows();
      // With no bound on staleness, rows that were fetched a step ago will do.
      if (order.step() != suppliedStep) {
        Timeline.during(
            Timeline.Phase.COMMUNICATION,
            () -> team.servers().pull(rows, worker.gradient().weights()));
      }
      suppliedStep = order.runsOn() ? order.upcoming() : -1;
      rows.show();
      if (order.upcoming() >= 0) {
        ahead =
            CompletableFuture.supplyAsync(() -> fetch(worker, order.upcoming(), order), fetcher);
      }
      LossTotals own =
          worker.differentiate(supplies.batch(), order.step(), order.part(), order.parts());
      LoneGradient.Sum sum =
          worker
              .gradient()
              .sum(together ? idly(() -> ChiefCalls.totals(team.hub(), order, own)) : own);
      double norm = sum.norm();
      LoneGradient.requireFinite(own.value(), norm);
      Timeline.during(
          Timeline.Phase.COMMUNICATION,
          () -> {
            team.servers()
                .push(
                    order,
                    together ? 1 : Step.clipFactor(team.parts().clipNorm(), norm),
                    sum,
                    rows,
                    worker.gradient().weights());
            return true;
          });
      Map<Integer, BufferUpdates.Update> changed = updates.get();
      Optional.ofNullable(team.buffers()).ifPresent(chiefs -> chiefs.learn(changed));
      StepReport report =
          new StepReport(
              own, supplies.batch().rows(), norm, seat, timeline.drain(true), new TreeMap<>());
      changed.forEach((index, update) -> report.buffers().put(index, update.sums()));
      return report.bytes();
    } finally {
      supplies.free();
    }
  }

  private Supplies take(Worker worker, WorkItem order) {
    Supplies early = ahead == null ? null : Daemons.result(ahead);
    ahead = null;
    if (early != null && early.step() == order.step()) {
      return early;
    } else if (early != null) {
      early.free();
    }
    return fetch(worker, order.step(), order);
  }

  private Supplies fetch(Worker worker, long step, WorkItem like) {
    try (Scope scope = Scope.open()) {
      Batch batch = worker.read(step, like.part(), like.parts());
      TableWindows rows =
          team.servers()
              .pull(new TableWindows(worker.model(), batch.inputs(), team.servers().size()), null);
      return new Supplies(step, batch.map(tensor -> tensor.detach().keep()), rows);
    }
  }
}
