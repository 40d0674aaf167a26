package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.strategy.internal.reduce.BufferSums;
import dev.lockstep.strategy.internal.reduce.Contribution;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.reduce.ReplicaGradients;
import dev.lockstep.strategy.internal.reduce.Slice;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import dev.lockstep.strategy.internal.reduce.Summed;
import dev.lockstep.strategy.internal.weights.Partition;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SparseTable;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.internal.Worker;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sum for a worker of parameter servers, whose own partition is empty: it pushes its share of
 * the gradient, and the servers add up and apply.
 */
final class ServerReducer implements Reducer {
  private final WeightStore store;
  private final Slice whole;
  private final List<Parameter> parameters;
  private final ServerGroup servers;
  private final BiFunction<WorkItem, LossTotals, LossTotals> awaitTotals;

  /** For each remote table that is used, a row for each of its window's, in the step's scope. */
  private final Map<RemoteTable, Tensor> tables = new LinkedHashMap<>();

  private @Nullable WorkItem item;
  private @Nullable TableWindows windows;
  private BitSet used = new BitSet();
  private Map<Integer, BufferUpdates.Update> buffers = Map.of();

  /** Its views live in the current scope. {@code awaitTotals} adds up the slices' losses. */
  ServerReducer(
      Worker worker,
      ServerGroup servers,
      BiFunction<WorkItem, LossTotals, LossTotals> awaitTotals) {
    this.servers = servers;
    this.awaitTotals = awaitTotals;
    store = worker.weights().store;
    whole = new Slice(worker.weights(), worker.weights().slots, 0, 1);
    parameters = ReplicaModels.distinctParameters(worker.model());
  }

  /** Before each step. */
  void begin(WorkItem next, TableWindows shown) {
    item = next;
    windows = shown;
  }

  /** The last step's changes to buffers, which the chief makes. */
  Map<Integer, BufferUpdates.Update> buffers() {
    return buffers;
  }

  @Override
  public Partition partition() {
    return Partition.EMPTY;
  }

  @Override
  public int workers() {
    return item().parts();
  }

  @Override
  public void open(StepHeader own) {}

  /** Workers meet at the chief only once, after backward. */
  @Override
  public Optional<LossTotals> totals() {
    return Optional.empty();
  }

  @Override
  public Summed reduce(ReplicaGradients own) {
    LossTotals loss = own.header().loss();
    List<Contribution> contributions =
        Contribution.of(own.gradients(), isSlice() ? awaitTotals.apply(item(), loss) : loss);
    whole.add(contributions, true);
    tables.clear();
    contributions.forEach(this::addRows);
    used = Contribution.used(contributions);
    buffers = own.buffers();
    return new Summed(own.header(), used, Map.of(), BufferSums.NONE, List.of());
  }

  /** A slice is only checked. The chief reaches the verdict on the whole step. */
  @Override
  public Verdict verdict(Summed summed, List<Tensor> none, double clipNorm) {
    double squares =
        Verdict.squares(
            Stream.concat(Stream.of(store.gradient), tables.values().stream()).toList());
    return Verdict.of(
        summed.header().loss(), squares, isSlice() ? Double.POSITIVE_INFINITY : clipNorm, List::of);
  }

  @Override
  public void publish(Verdict verdict) {
    try (Timeline.Span span = Timeline.open(Timeline.Phase.COMMUNICATION)) {
      servers.push(item(), verdict.clipFactor(), used, tables, requireNonNull(windows), store);
    }
  }

  private void addRows(Contribution each) {
    for (int index = 0; index < parameters.size(); index++) {
      for (Gradients.Rows rows : each.gradients().rows(index)) {
        Parameter window = parameters.get(index);
        Tensor sum = SparseTable.sumInto(rows.values, rows.ids, (int) window.tensor().size(0));
        tables.merge(
            RemoteTable.of(window).orElseThrow(),
            each.factor() == 1 ? sum : sum.mulInPlace(each.factor()),
            Tensor::add);
      }
    }
  }

  private boolean isSlice() {
    return item().kind() == WorkItem.Kind.SLICE;
  }

  private WorkItem item() {
    return requireNonNull(item);
  }
}
