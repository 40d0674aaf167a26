package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Sends each large matrix as two thin factors, in two all-reduces: all Ps, and then all Qs with the
 * parameters that go whole. For a given Q both are linear in the gradient, so the result does not
 * depend on how the ranks divide the batch. Nothing that outlives the step changes before {@link
 * #commit}.
 */
final class PowerSgdExchange implements GradientExchange {
  /** A parameter that goes whole: its gradient, and its place in the second message. */
  private record Whole(Tensor gradient, Tensor sent) {}

  private final Group group;
  private final PowerSgd state;
  private final List<FactoredMatrix> matrices = new ArrayList<>();
  private final List<Whole> whole = new ArrayList<>();
  private final Tensor ps;
  private final Tensor ownQs;
  private final Tensor qs;

  /** The Qs, and then what goes whole. */
  private final Tensor second;

  /** Its tensors live in the current scope. */
  PowerSgdExchange(Group group, PowerSgd state, int replicas) {
    this.group = group;
    this.state = state;
    int rank = state.rank;
    ps = Tensor.zeros(rank * state.matrices.stream().mapToLong(PowerSgd.Matrix::rows).sum());
    ownQs = Tensor.zeros(rank * state.matrices.stream().mapToLong(PowerSgd.Matrix::columns).sum());
    second =
        Tensor.zeros(
            ownQs.numel() + state.whole.stream().mapToLong(SharedWeights.Slot::length).sum());
    qs = second.narrow(0, 0, ownQs.numel());
    IntSupplier turns =
        IntStream.iterate(0, replica -> (replica + 1) % replicas).iterator()::nextInt;
    long inPs = 0;
    long inSecond = 0;
    for (PowerSgd.Matrix matrix : state.matrices) {
      Tensor p = factor(ps, inPs, matrix.rows());
      Tensor ownQ = factor(ownQs, inSecond, matrix.columns());
      Tensor q = factor(qs, inSecond, matrix.columns());
      matrices.add(new FactoredMatrix(state, matrix, p, ownQ, q, replicas, turns));
      inPs += p.numel();
      inSecond += q.numel();
    }
    for (SharedWeights.Slot slot : state.whole) {
      Tensor gradient = state.shared.store.gradient.narrow(0, slot.offset(), slot.length());
      whole.add(new Whole(gradient, second.narrow(0, inSecond, slot.length())));
      inSecond += slot.length();
    }
  }

  /** Nothing leaves before the whole gradient is known. */
  @Override
  public void send(Tensor bucket) {}

  @Override
  public void complete(Workers workers, BitSet used) {
    int replica = workers.replica();
    List<FactoredMatrix> active = among(used);
    if (replica == 0 && active.size() < matrices.size()) {
      ps.fill(0);
      ownQs.fill(0);
    }
    active.forEach(matrix -> matrix.addResidual(replica));
    deal(workers, whole, each -> each.sent().copyFrom(each.gradient()));
    meet(workers);
    active.forEach(matrix -> matrix.writeP(replica));
    onFirstReplica(workers, () -> group.sum(ps));
    deal(workers, active, FactoredMatrix::orthonormaliseP);
    meet(workers);
    active.forEach(matrix -> matrix.writeQ(replica));
    onFirstReplica(
        workers,
        () -> {
          qs.copyFrom(ownQs);
          return group.sum(second);
        });
  }

  /** P is orthonormal, so PQ' has the norm of Q, and need not be formed for the verdict. */
  @Override
  public List<Tensor> measured(Workers workers, List<Tensor> applied) {
    return workers.replica() == 0 ? List.of(second) : List.of();
  }

  @Override
  public void commit(Workers workers, BitSet used) {
    List<FactoredMatrix> active = among(used);
    // The residual of a unit that gets no more gradient fades, and denormal numbers are slow.
    Libtorch.flushDenormals(true);
    try {
      active.forEach(matrix -> matrix.expand(workers.replica()));
    } finally {
      Libtorch.flushDenormals(false);
    }
    deal(workers, whole, each -> each.gradient().copyFrom(each.sent()));
    long[] updates = state.shared.store.updates;
    deal(
        workers,
        active,
        each -> state.warmStart(each.matrix, each.q, updates[each.matrix.slot().index()] + 1));
    meet(workers);
  }

  private List<FactoredMatrix> among(BitSet used) {
    return matrices.stream().filter(each -> used.get(each.matrix.slot().index())).toList();
  }

  private Tensor factor(Tensor message, long start, long length) {
    return message.narrow(0, start, state.rank * length).reshape(state.rank, length);
  }

  /** The replicas take the items in turn. */
  private static <T> void deal(Workers workers, List<T> items, Consumer<T> work) {
    for (int i = workers.replica(); i < items.size(); i += workers.barrier().size()) {
      work.accept(items.get(i));
    }
  }

  /** Once all replicas have come, and while they wait. */
  private static void onFirstReplica(Workers workers, Supplier<Tensor> work) {
    meet(workers);
    workers.barrier().fromFirst(workers.replica(), Workers.STEP, work);
  }

  private static void meet(Workers workers) {
    workers.barrier().exchange(workers.replica(), Workers.STEP, true);
  }
}
