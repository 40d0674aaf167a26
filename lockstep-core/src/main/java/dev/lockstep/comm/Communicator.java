package dev.lockstep.comm;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.GroupView;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Collective operations among a job's ranks. Every rank must make the same calls in the same order,
 * from one thread at a time. Ranks that differ in the call, the type or the shape all get an error
 * that shows how. If a rank fails, dies or falls silent, every call throws that first cause.
 *
 * <pre>{@code
 * try (Communicator world = Communicator.join()) {
 *   Tensor total = world.allReduce(Tensor.scalar(world.rank()), Reduction.SUM);
 * }
 * }</pre>
 *
 * <p>Arguments are copied before a call returns, and are never changed. Results are new tensors in
 * the current scope. Only Lockstep implements this interface.
 */
public interface Communicator extends GroupView, AutoCloseable {
  /**
   * Meets the ranks that this process's environment tells of, whichever launcher started them. With
   * no launcher there is one rank. It fails if peers were asked for and do not come.
   */
  static Communicator join() {
    return of(
        EmbeddedRank.ofThread()
            .map(embedded -> embedded.group().split(0))
            .orElseGet(() -> Group.join(Variables.ofProcess(), Path.of(""))));
  }

  /** As {@link #join()}, with these variables in place of the process's. */
  static Communicator join(Map<String, String> variables) {
    return of(Group.join(new Variables(variables), Path.of("")));
  }

  private static Communicator of(Group group) {
    return () -> group;
  }

  default int rank() {
    return group().rank();
  }

  default int size() {
    return group().size();
  }

  /** This rank's number among those on its host. */
  default int localRank() {
    return group().localRank();
  }

  default int localSize() {
    return group().localSize();
  }

  /** How long a call may wait while no rank gets anywhere. By default 30 minutes. */
  default void setTimeout(Duration timeout) {
    Require.that(timeout.toMillis() > 0, "a communicator's timeout must be positive");
    group().detector().setTimeout(timeout);
  }

  /** The ranks that give the same {@code color}, in their order. All ranks must call it. */
  default Communicator split(int color) {
    return of(group().split(color));
  }

  /** Sparse tensors give a sparse result, and take {@code SUM} or {@code MEAN}. */
  default Pending<Tensor> allReduceAsync(Tensor values, Reduction reduction) {
    return new Collectives(group()).allReduce(values, reduction);
  }

  /** The values of {@code root}. The others' give only the shape and the type. */
  default Pending<Tensor> broadcastAsync(Tensor values, int root) {
    return new Collectives(group()).broadcast(values, root);
  }

  /** Every rank's values, in rank order. Their first dimensions may differ. */
  default Pending<List<Tensor>> allGatherAsync(Tensor values) {
    return new Collectives(group()).allGather(values);
  }

  /**
   * This rank's rows of the reduction. Where they do not divide evenly, the first ranks get more.
   */
  default Pending<Tensor> reduceScatterAsync(Tensor values, Reduction reduction) {
    return new Collectives(group()).reduceScatter(values, reduction);
  }

  /** Sends part r to rank r, and gives what each rank sent here. First dimensions may differ. */
  default Pending<List<Tensor>> allToAllAsync(List<Tensor> parts) {
    return new Collectives(group()).allToAll(parts);
  }

  /** Its result is always true. */
  default Pending<Boolean> barrierAsync() {
    return new Collectives(group()).barrier();
  }

  default Tensor allReduce(Tensor values, Reduction reduction) {
    return allReduceAsync(values, reduction).await();
  }

  default Tensor broadcast(Tensor values, int root) {
    return broadcastAsync(values, root).await();
  }

  default List<Tensor> allGather(Tensor values) {
    return allGatherAsync(values).await();
  }

  default Tensor reduceScatter(Tensor values, Reduction reduction) {
    return reduceScatterAsync(values, reduction).await();
  }

  default List<Tensor> allToAll(List<Tensor> parts) {
    return allToAllAsync(parts).await();
  }

  default void barrier() {
    barrierAsync().await();
  }

  /**
   * Waits until all ranks have closed. A group from {@link #split} ends with the one it came from.
   */
  @Override
  default void close() {
    group().close();
  }
}
