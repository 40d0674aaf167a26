package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.Layout;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.jobs.internal.training.Servers;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.strategy.internal.threads.Watchdog;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.Fit;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.TrainerParts;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongToDoubleFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Directs the workers and servers for the trainer's loop. The chief's own replicas are workers like
 * any other.
 */
final class Chief implements ServerStepper, AutoCloseable {
  /** What there is once training has started. */
  private record Started(
      ServerGroup servers,
      WeightStore dense,
      ChiefBuffers buffers,
      List<WorkQueue.Seat> seats,
      Supplier<Watchdog> watchdog) {}

  private final TaskContext context;
  private final ChiefCalls calls;
  private final HeartbeatServer heartbeats;
  private final TaskRegistry registry;
  private final WorkQueue queue;
  private final Map<WorkQueue.Seat, TimelineSummary> timelines =
      new TreeMap<>(
          Comparator.comparing(WorkQueue.Seat::rank).thenComparing(WorkQueue.Seat::replica));
  private Servers.@Nullable Assignment assignment;
  private volatile @Nullable Started started;
  private String program = "";
  private boolean announced;

  Chief(TaskContext context, ChiefCalls calls) {
    this.context = context;
    this.calls = calls;
    heartbeats = calls.heartbeats();
    registry = calls.registry();
    queue = calls.queue();
  }

  Fit train(Servers.Assignment given) {
    assignment = given;
    return given.parts().lead(this, context.layout(given.parts()));
  }

  @Override
  public int ranks() {
    return heartbeats.trainers();
  }

  @Override
  public int shards() {
    return context.roles.servers().size();
  }

  @Override
  public void start(
      Module model,
      WeightStore dense,
      @Nullable StoredCheckpoint checkpoint,
      long steps,
      Supplier<Watchdog> watchdog) {
    Require.that(
        !ReplicaModels.isSynchronised(model),
        "a synchronised batch norm does not go with parameter servers. Leave them out, or "
            + ReplicaModels.UNSYNCHRONISE);
    TrainerParts<Fit> parts = requireNonNull(assignment).parts();
    Layout layout = context.layout(parts);
    TaskRegistry.Enrolment own =
        new TaskRegistry.Enrolment(layout.replicas(), assignment.settings());
    List<WorkQueue.Seat> seats = new ArrayList<>();
    registry
        .awaitAll(own)
        .forEach(
            (rank, replicas) ->
                IntStream.range(0, replicas)
                    .forEach(replica -> seats.add(new WorkQueue.Seat(rank, replica))));
    ServerGroup servers = new ServerGroup(context, heartbeats.outcome, registry.ports());
    ChiefBuffers buffers = new ChiefBuffers(model);
    started = new Started(servers, dense, buffers, seats, watchdog);
    servers.open(ShardSpec.of(model, dense, checkpoint, steps), dense.flat());
    List<RemoteTable> tables = List.copyOf(RemoteTable.in(model).values());
    IntStream.range(0, tables.size())
        .forEach(index -> tables.get(index).readFrom(ids -> servers.rows(tables, index, ids)));
    queue.setBuffers(buffers.bytes());
    registry.open(own);
    String kind = context.isAsynchronous() ? "asynchronous" : "synchronous";
    String workers = Spelling.count(seats.size(), kind + " worker");
    String ready = Spelling.count(shards(), "server") + " and " + workers + " are ready";
    context.setup.notes().accept(Notice.info(ready));
    Calls toChief = TaskContext.untilOver(calls, heartbeats.outcome);
    heartbeats.outcome.start(
        "replicas",
        new WorkerThreads(context, heartbeats.outcome, toChief, servers, parts, layout, buffers)
            ::run);
  }

  @Override
  public int advance(
      long first, long until, int votes, LongToDoubleFunction rate, Predicate<StepResult> goOn) {
    if (context.isAsynchronous()) {
      stepFreely(first, until, rate, goOn);
    } else {
      boolean unused = goOn.test(stepTogether(first, rate.applyAsDouble(first)));
    }
    return votes;
  }

  @Override
  public void takeAll(
      long first,
      List<List<byte[]>> batches,
      LongToDoubleFunction rate,
      Consumer<StepResult> each) {
    queue.setDrawn(new DrawnBatches(first, batches));
    AtomicLong done = new AtomicLong(first);
    Predicate<StepResult> count =
        result -> {
          done.incrementAndGet();
          each.accept(result);
          return true;
        };
    for (long end = first + batches.size(); done.get() < end; ) {
      advance(done.get(), end, 0, rate, count);
    }
    // While the stream is idle, no report is awaited that would tell of this.
    heartbeats.outcome.throwIfOver();
  }

  @Override
  public Optional<Evaluated> validate(BooleanSupplier giveUp) {
    boolean alone = context.roles.evaluation() == EvalMethod.MASTER;
    int parts = (int) started().seats().stream().filter(seat -> !alone || seat.rank() == 0).count();
    return share(
            new WorkItem(0, WorkItem.Kind.VALIDATION, 0, 0, parts, -1, 0),
            (seat, part) -> !alone || seat.rank() == 0,
            giveUp)
        .map(requireNonNull(assignment).parts()::merge);
  }

  @Override
  public void showAverage(boolean shown) {
    if (started().dense().rule.average().isKept()) {
      started().servers().tellAll(Server.AVERAGE, new Packet().put(shown ? 1 : 0));
    }
  }

  @Override
  public void fetch() {
    started().servers().fetch(started().dense());
  }

  @Override
  public void keepTables() {
    started().servers().tellAll(Server.KEEP, new Packet());
  }

  @Override
  public void restoreTables() {
    started().servers().tellAll(Server.RESTORE, new Packet());
  }

  @Override
  public Map<String, Long> saveTables(Path folder) {
    Map<String, Long> checksums = new LinkedHashMap<>();
    for (Packet.Reader files :
        started()
            .servers()
            .tellAll(Server.SAVE, new Packet().put(folder.toAbsolutePath().toString()))) {
      while (files.hasMore()) {
        checksums.put(files.text(), files.whole());
      }
    }
    return checksums;
  }

  @Override
  public Optional<String> suspension() {
    return heartbeats.suspension();
  }

  @Override
  public List<TimelineSummary> timelines(boolean withSpans) {
    return List.copyOf(timelines.values());
  }

  @Override
  public List<Notice> news() {
    List<Notice> news = new ArrayList<>(heartbeats.takeNews());
    if (!announced && !program.isEmpty()) {
      announced = true;
      news.add(Notice.info(program));
    }
    return news;
  }

  @Override
  public void close() {
    Started running = started;
    if (running != null) {
      running.servers().close();
    }
  }

  private void stepFreely(
      long first, long end, LongToDoubleFunction rate, Predicate<StepResult> goOn) {
    int staleness = context.setup.cluster().maxStaleness();
    AsyncSteps steps = new AsyncSteps(first, end, rate, staleness, started().buffers()::isUntaught);
    queue.post(steps);
    long last = end;
    for (long done = first; done < last; ) {
      Optional<WorkQueue.Report> report = nextReport();
      if (report.isPresent()) {
        done++;
        StepReport step = StepReport.read(report.get().content());
        Verdict verdict = verdict(List.of(step), step.norm() * step.norm());
        if (!goOn.test(conclude(List.of(step), verdict, report.get().item().rate()))) {
          last = queue.adjust(steps::pause);
        }
      }
    }
    queue.post(null);
  }

  /** Every server has the whole step before any is told to apply it. */
  private StepResult stepTogether(long step, double rate) {
    List<WorkQueue.Seat> seats = started().seats();
    WorkItem slices = new WorkItem(0, WorkItem.Kind.SLICE, step, 0, seats.size(), step + 1, rate);
    Optional<List<byte[]>> sent =
        share(slices, (seat, part) -> seats.get(part).equals(seat), () -> false);
    List<StepReport> reports = sent.orElseThrow().stream().map(StepReport::read).toList();
    ServerGroup servers = started().servers();
    List<Packet.Reader> squares = servers.tellAll(Server.MEASURE, new Packet().put(step));
    Verdict verdict = verdict(reports, squares.stream().mapToDouble(Packet.Reader::number).sum());
    servers.tellAll(Server.COMMIT, new Packet().put(step).put(verdict.clipFactor()).put(rate));
    return conclude(reports, verdict, rate);
  }

  private Verdict verdict(List<StepReport> reports, double squares) {
    LossTotals loss = new LossTotals();
    reports.forEach(report -> loss.add(report.loss()));
    return Verdict.of(loss, squares, requireNonNull(assignment).parts().clipNorm(), List::of);
  }

  private StepResult conclude(List<StepReport> reports, Verdict verdict, double rate) {
    try (Scope scope = Scope.open()) {
      started().buffers().apply(reports, verdict);
      queue.setBuffers(started().buffers().bytes());
    }
    for (StepReport report : reports) {
      program = program.isEmpty() ? report.program() : program;
      timelines
          .computeIfAbsent(report.seat(), seat -> new TimelineSummary(seat.rank(), seat.replica()))
          .add(report.timeline(), System.nanoTime());
    }
    long rows = reports.stream().mapToLong(StepReport::rows).sum();
    return new StepResult(verdict.loss(), rows, verdict.norm(), rate, 0, List.of());
  }

  /** The reports of all parts, in their order. */
  private Optional<List<byte[]>> share(
      WorkItem pattern, BiPredicate<WorkQueue.Seat, Integer> mayTake, BooleanSupplier giveUp) {
    queue.post(new SplitWork(pattern, mayTake));
    Map<Integer, byte[]> reports = new TreeMap<>();
    while (reports.size() < pattern.parts() && !giveUp.getAsBoolean()) {
      nextReport().ifPresent(report -> reports.put(report.item().part(), report.content()));
    }
    queue.post(null);
    return Optional.of(List.copyOf(reports.values())).filter(all -> all.size() == pattern.parts());
  }

  /** Waits a moment for one. Workers that are stuck report themselves. */
  private Optional<WorkQueue.Report> nextReport() {
    heartbeats.outcome.throwIfOver();
    return started().watchdog().get().excusing(queue::report);
  }

  private Started started() {
    return requireNonNull(started);
  }
}
