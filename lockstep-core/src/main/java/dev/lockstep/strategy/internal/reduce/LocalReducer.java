package dev.lockstep.strategy.internal.reduce;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.strategy.internal.threads.ReplicaBarrier;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.Partition;
import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The sum within one process, whose replicas share their weights. Each adds up the very slice that
 * it then updates.
 *
 * <p>The barriers are all that protects the weights: nobody updates until everybody has finished
 * backward, and nobody starts forward until everybody has updated.
 */
public sealed class LocalReducer implements Reducer permits CollectiveReducer {
  final Workers workers;
  final ReplicaBarrier barrier;
  final int replica;
  final List<RowMerger> tables = new ArrayList<>();
  private final Slice slice;
  private @Nullable ReplicaGradients own;

  /** Its views live in the current scope. */
  public LocalReducer(SharedWeights shared, Workers workers) {
    this.workers = workers;
    barrier = workers.barrier();
    replica = workers.replica();
    slice = new Slice(shared, shared.slots, replica, barrier.size());
    shared.store.tables.forEach(
        (index, table) -> tables.add(new RowMerger(index, table, replica, barrier.size())));
  }

  @Override
  public Partition partition() {
    return new Partition(slice.spans(), true, replica == 0);
  }

  @Override
  public final int workers() {
    return workers.count();
  }

  @Override
  public void open(StepHeader header) {
    barrier.post(replica, Workers.STEP, header);
  }

  @Override
  public Optional<LossTotals> totals() {
    return Optional.of(StepHeader.of(barrier.awaitLast(replica)).loss());
  }

  @Override
  public final Summed reduce(ReplicaGradients gradients) {
    own = gradients;
    return sum(barrier.exchange(replica, Workers.STEP, gradients));
  }

  @Override
  public final Verdict verdict(Summed summed, List<Tensor> gradients, double clipNorm) {
    double squares = squares(summed, gradients, clipNorm);
    LossTotals loss = summed.header().loss();
    return Verdict.of(loss, squares, clipNorm, () -> culprits(loss));
  }

  @Override
  public void publish(Verdict verdict) {
    barrier.exchange(replica, Workers.STEP, true);
  }

  /** Adds up what all replicas of this process have. */
  Summed sum(List<ReplicaGradients> all) {
    StepHeader total = StepHeader.of(all.stream().map(ReplicaGradients::header).toList());
    List<Contribution> contributions = ReplicaGradients.contributions(all, total.loss());
    slice.add(contributions, false);
    Map<Integer, RowSum.OnHost> rows = RowMerger.sums(tables, contributions);
    BufferSums buffers = replica == 0 ? BufferSums.local(buffersOf(all)) : BufferSums.NONE;
    return new Summed(total, Contribution.used(contributions), rows, buffers, List.of());
  }

  /** The square of the whole gradient's norm. */
  double squares(Summed summed, List<Tensor> gradients, double clipNorm) {
    double squares = 0;
    double ours = Timeline.during(Timeline.Phase.OPTIMIZER, () -> Verdict.squares(gradients));
    for (double each : barrier.exchange(replica, Workers.STEP, ours)) {
      squares += each;
    }
    return squares;
  }

  static List<Map<Integer, BufferUpdates.Update>> buffersOf(List<ReplicaGradients> all) {
    List<Map<Integer, BufferUpdates.Update>> buffers = new ArrayList<>();
    all.forEach(each -> buffers.add(each.buffers()));
    return buffers;
  }

  /** The ranks whose own loss, or else gradient, is not finite. */
  private List<String> culprits(LossTotals loss) {
    ReplicaGradients ours = requireNonNull(own);
    double figure =
        Verdict.isFinite(loss.value())
            ? ours.gradients().stream().mapToDouble(Gradients::squares).sum()
            : ours.header().loss().value();
    return workers.group().size() == 1 ? List.of() : workers.ranksWhere(!Verdict.isFinite(figure));
  }
}
