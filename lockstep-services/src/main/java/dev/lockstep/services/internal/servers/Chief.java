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
import dev.lockstep.strategy.internal.LoneGradient;
import dev.lockstep.strategy.internal.ReplicaModels;
import dev.lockstep.strategy.internal.SharedWeights;
import dev.lockstep.strategy.internal.Step;
import dev.lockstep.strategy.internal.Watchdog;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.Fit;
import dev.lockstep.train.internal.CheckpointFolder;
import dev.lockstep.train.internal.Crew;
import dev.lockstep.train.internal.TrainerParts;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.LongToDoubleFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Directs the workers and servers for the trainer's loop. The chief's own replicas are workers like
 * any other.
 */
final class Chief implements Crew, AutoCloseable {
  /** What there is once training has started. */
  private record Started(
      ServerGroup servers, SharedWeights dense, ChiefBuffers buffers, List<WorkQueue.Seat> seats) {}

  private final TaskContext station;
  private final ChiefCalls calls;
  private final HeartbeatServer heartbeats;
  private final TaskRegistry registry;
  private final WorkQueue board;
  private final Map<WorkQueue.Seat, TimelineSummary> timesheets =
      new TreeMap<>(
          Comparator.comparing(WorkQueue.Seat::rank).thenComparing(WorkQueue.Seat::replica));
  private Servers.@Nullable Assignment assignment;
  private volatile @Nullable Started started;

  /** Over the loop, whose listeners and checkpoints may block. */
  private @Nullable Watchdog watchdog;

  Chief(TaskContext station, ChiefCalls calls) {
    this.station = station;
    this.calls = calls;
    heartbeats = calls.heartbeats();
    registry = calls.registry();
    board = calls.queue();
  }

  Fit train(Servers.Assignment given) {
    assignment = given;
    try {
      return given.parts().lead(this, station.layout(given.parts()));
    } finally {
      Optional.ofNullable(watchdog).ifPresent(Watchdog::close);
    }
  }

  @Override
  public int ranks() {
    return heartbeats.trainers();
  }

  @Override
  public String device() {
    return requireNonNull(assignment).parts().device();
  }

  @Override
  public int shards() {
    return station.roles.servers().size();
  }

  @Override
  public void start(
      Module model, SharedWeights dense, CheckpointFolder.@Nullable Stored checkpoint, long steps) {
    Require.that(
        !ReplicaModels.isSynchronised(model),
        "a synchronised batch norm does not go with parameter servers");
    TrainerParts parts = requireNonNull(assignment).parts();
    parts.deviceNotices().forEach(station.setup.notes());
    Layout layout = station.layout(parts);
    TaskRegistry.Enrolment own = new TaskRegistry.Enrolment(layout.replicas(), assignment.facts());
    List<WorkQueue.Seat> seats = new ArrayList<>();
    registry
        .awaitAll(own)
        .forEach(
            (rank, replicas) ->
                IntStream.range(0, replicas)
                    .forEach(replica -> seats.add(new WorkQueue.Seat(rank, replica))));
    ServerGroup servers = new ServerGroup(station, heartbeats.outcome, registry.ports());
    ChiefBuffers buffers = new ChiefBuffers(model);
    started = new Started(servers, dense, buffers, seats);
    servers.open(ShardSpec.of(model, dense, checkpoint, steps), dense.flat());
    List<RemoteTable> tables = List.copyOf(RemoteTable.in(model).values());
    IntStream.range(0, tables.size())
        .forEach(index -> tables.get(index).readFrom(ids -> servers.rows(tables, index, ids)));
    board.setBuffers(buffers.bytes());
    registry.open(own);
    station
        .setup
        .notes()
        .accept(
            Notice.info(
                Spelling.count(shards(), "server")
                    + " and "
                    + Spelling.count(
                        seats.size(),
                        station.isAsynchronous() ? "asynchronous worker" : "synchronous worker")
                    + " are ready"));
    Calls hub = TaskContext.untilOver(calls, heartbeats.outcome);
    heartbeats.outcome.start(
        "replicas",
        new WorkerThreads(station, heartbeats.outcome, hub, servers, parts, layout, buffers)::run);
    watchdog =
        new Watchdog(
            station.nameOf(0), station.setup.cluster().stepTimeout(), heartbeats.outcome::fail);
  }

  @Override
  public void train(long first, long end, LongToDoubleFunction rate, Predicate<Step.Result> goOn) {
    if (station.isAsynchronous()) {
      trainFreely(first, end, rate, goOn);
      return;
    }
    boolean more = true;
    for (long step = first; step < end && more; step++) {
      more = goOn.test(stepTogether(step, rate.applyAsDouble(step)));
    }
  }

  @Override
  public Optional<List<byte[]>> validate(BooleanSupplier giveUp) {
    boolean alone = station.roles.evaluation() == EvalMethod.MASTER;
    int parts = (int) started().seats().stream().filter(seat -> !alone || seat.rank() == 0).count();
    return share(
        new WorkItem(0, WorkItem.Kind.VALIDATION, 0, 0, parts, -1, 0),
        (seat, part) -> !alone || seat.rank() == 0,
        giveUp);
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
  public List<TimelineSummary> timesheets() {
    return List.copyOf(timesheets.values());
  }

  @Override
  public List<Notice> news() {
    return heartbeats.takeNews();
  }

  @Override
  public void close() {
    Started running = started;
    if (running != null) {
      running.servers().close();
    }
  }

  private void trainFreely(
      long first, long end, LongToDoubleFunction rate, Predicate<Step.Result> goOn) {
    AsyncSteps steps =
        new AsyncSteps(
            first,
            end,
            rate,
            station.setup.cluster().maxStaleness(),
            started().buffers()::isUntaught);
    board.post(steps);
    long last = end;
    for (long done = first; done < last; ) {
      Optional<WorkQueue.Report> report = nextReport();
      if (report.isPresent()) {
        done++;
        StepReport step = StepReport.read(report.get().content());
        if (!goOn.test(conclude(List.of(step), step.norm(), report.get().order().rate()))) {
          last = board.adjust(steps::pause);
        }
      }
    }
    board.post(null);
  }

  /** Every server has the whole step before any is told to apply it. */
  private Step.Result stepTogether(long step, double rate) {
    List<WorkQueue.Seat> seats = started().seats();
    WorkItem slices = new WorkItem(0, WorkItem.Kind.SLICE, step, 0, seats.size(), step + 1, rate);
    List<StepReport> reports =
        share(slices, (seat, part) -> seats.get(part).equals(seat), () -> false)
            .orElseThrow()
            .stream()
            .map(StepReport::read)
            .toList();
    ServerGroup servers = started().servers();
    double norm =
        Math.sqrt(
            servers.tellAll(Server.MEASURE, new Packet().put(step)).stream()
                .mapToDouble(Packet.Reader::number)
                .sum());
    LoneGradient.requireFinite(0, norm);
    double clip = Step.clipFactor(requireNonNull(assignment).parts().clipNorm(), norm);
    servers.tellAll(Server.COMMIT, new Packet().put(step).put(clip).put(rate));
    return conclude(reports, norm, rate);
  }

  private Step.Result conclude(List<StepReport> reports, double norm, double rate) {
    try (Scope scope = Scope.open()) {
      started().buffers().apply(reports);
      board.setBuffers(started().buffers().bytes());
    }
    LossTotals loss = new LossTotals();
    for (StepReport report : reports) {
      loss.add(report.loss());
      timesheets
          .computeIfAbsent(report.seat(), seat -> new TimelineSummary(seat.rank(), seat.replica()))
          .add(report.timeline(), System.nanoTime());
    }
    return new Step.Result(
        loss, reports.stream().mapToLong(StepReport::rows).sum(), () -> norm, rate, 0, List.of());
  }

  /** The reports of all parts, in their order. */
  private Optional<List<byte[]>> share(
      WorkItem pattern, BiPredicate<WorkQueue.Seat, Integer> mayTake, BooleanSupplier giveUp) {
    board.post(new SplitWork(pattern, mayTake));
    Map<Integer, byte[]> reports = new TreeMap<>();
    while (reports.size() < pattern.parts() && !giveUp.getAsBoolean()) {
      nextReport().ifPresent(report -> reports.put(report.order().part(), report.content()));
    }
    board.post(null);
    return Optional.of(List.copyOf(reports.values())).filter(all -> all.size() == pattern.parts());
  }

  /** Waits a moment for one. Workers that are stuck report themselves. */
  private Optional<WorkQueue.Report> nextReport() {
    heartbeats.outcome.throwIfOver();
    return requireNonNull(watchdog).excusing(board::report);
  }

  private Started started() {
    return requireNonNull(started);
  }
}
