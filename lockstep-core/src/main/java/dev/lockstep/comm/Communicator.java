package dev.lockstep.comm;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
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
public interface Communicator extends AutoCloseable {
  /**
   * Meets the ranks that this process's environment tells of, whichever launcher started them. With
   * no launcher there is one rank. It fails if peers were asked for and do not come.
   */
  static Communicator join() {
    return EmbeddedRank.ofThread()
        .map(guest -> guest.group().split(0))
        .orElseGet(() -> Group.join(Variables.ofProcess(), Path.of("")));
  }

  /** As {@link #join()}, with these variables in place of the process's. */
  static Communicator join(Map<String, String> variables) {
    return Group.join(new Variables(variables), Path.of(""));
  }

  int rank();

  int size();

  /** This rank's number among those on its host. */
  int localRank();

  int localSize();

  /** How long a call may wait while no rank gets anywhere. By default 30 minutes. */
  void setTimeout(Duration timeout);

  /** The ranks that give the same {@code color}, in their order. All ranks must call it. */
  Communicator split(int color);

  /** Sparse tensors give a sparse result, and take {@code SUM} or {@code MEAN}. */
  Pending<Tensor> allReduceAsync(Tensor values, Reduction reduction);

  /** The values of {@code root}. The others' give only the shape and the type. */
  Pending<Tensor> broadcastAsync(Tensor values, int root);

  /** Every rank's values, in rank order. Their first dimensions may differ. */
  Pending<List<Tensor>> allGatherAsync(Tensor values);

  /**
   * This rank's rows of the reduction. Where they do not divide evenly, the first ranks get more.
   */
  Pending<Tensor> reduceScatterAsync(Tensor values, Reduction reduction);

  /** Sends part r to rank r, and gives what each rank sent here. First dimensions may differ. */
  Pending<List<Tensor>> allToAllAsync(List<Tensor> parts);

  /** Its result is always true. */
  Pending<Boolean> barrierAsync();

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
  void close();
}
