package dev.lockstep.comm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.Ranks;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.transport.SharedMemoryTransport;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** One contract, for every kind of communicator. */
class CommunicatorTest {
  abstract static class Contract {
    abstract void onEveryRank(Consumer<Communicator> check);

    static void run(
        int size,
        IntFunction<Map<String, String>> more,
        UnaryOperator<Communicator> arrange,
        Consumer<Communicator> check) {
      Ranks.run(
          size,
          more,
          world -> {
            try (Scope scope = Scope.open()) {
              check.accept(arrange.apply(world));
              return true;
            }
          });
    }

    static UnaryOperator<Communicator> over(Class<?> transport) {
      return world -> {
        assertThat(world.group().transport()).isInstanceOf(transport);
        return world;
      };
    }

    @Test
    void allReduceCombinesEveryTypeAndLayout() {
      onEveryRank(
          ranks -> {
            int size = ranks.size();
            for (DType type : EnumSet.complementOf(EnumSet.of(DType.BOOL))) {
              Tensor own = Tensor.full(ranks.rank() + 1, type, 3);
              assertThat(ranks.allReduce(own, Reduction.SUM).toDoubleArray())
                  .containsOnly(size * (size + 1) / 2.0);
              assertThat(ranks.allReduce(own, Reduction.MAX).dtype()).isEqualTo(type);
              assertThat(own.toDoubleArray()).containsOnly(ranks.rank() + 1);
            }
            Tensor rank = Tensor.scalar(ranks.rank());
            assertThat(ranks.allReduce(rank, Reduction.MEAN).item()).isEqualTo((size - 1) / 2.0);
            assertThat(ranks.allReduce(rank, Reduction.MIN).item()).isZero();
            assertThat(ranks.allReduce(rank.eq(0), Reduction.MAX).item()).isOne();
            Tensor matrix = Tensor.arange(6).reshape(2, 3);
            Tensor laidOut =
                ranks.rank() % 2 == 0
                    ? matrix
                    : matrix.transpose(0, 1).contiguous().transpose(0, 1);
            assertThat(ranks.allReduce(laidOut, Reduction.SUM).toLongArray())
                .isEqualTo(matrix.mul(size).toLongArray());
            assertThat(ranks.allReduce(Tensor.zeros(0), Reduction.SUM).numel()).isZero();
          });
    }

    @Test
    void megabytesOfAnOddLengthArriveWhole() {
      onEveryRank(
          ranks -> {
            Tensor places = Tensor.arange(200_003);
            Tensor own = places.mul(ranks.rank() + 1);
            long factors = ranks.size() * (ranks.size() + 1L) / 2;
            assertThat(ranks.allReduce(own, Reduction.SUM).ne(places.mul(factors)).sum().item())
                .isZero();
            List<Tensor> all = ranks.allGather(own);
            for (int rank = 0; rank < ranks.size(); rank++) {
              assertThat(all.get(rank).ne(places.mul(rank + 1)).sum().item()).isZero();
            }
          });
    }

    @Test
    void sparseTensorsAddUpAndStaySparse() {
      onEveryRank(
          ranks -> {
            IntFunction<Tensor> dense =
                rank -> Tensor.arange(5).lt(rank).to(DType.FLOAT32).unsqueeze(1).repeat(1, 2);
            Tensor sum =
                ranks.allReduce(
                    Tensor.call("to_sparse.sparse_dim", dense.apply(ranks.rank()), 1).get(0),
                    Reduction.SUM);
            assertThat(sum.isSparse()).isTrue();
            assertThat(sum.toFloatArray())
                .isEqualTo(
                    IntStream.range(0, ranks.size())
                        .mapToObj(dense)
                        .reduce(Tensor::add)
                        .orElseThrow()
                        .toFloatArray());
          });
    }

    @Test
    void broadcastComesFromAnyRoot() {
      onEveryRank(
          ranks ->
              IntStream.range(0, ranks.size())
                  .forEach(
                      root ->
                          assertThat(
                                  ranks
                                      .broadcast(Tensor.full(ranks.rank(), DType.INT16, 2, 2), root)
                                      .toLongArray())
                              .containsOnly(root)));
    }

    @Test
    void allGatherTakesUnevenRows() {
      onEveryRank(
          ranks -> {
            List<Tensor> all =
                ranks.allGather(Tensor.full(ranks.rank(), DType.FLOAT64, ranks.rank(), 300));
            assertThat(all).hasSize(ranks.size());
            for (int rank = 0; rank < all.size(); rank++) {
              assertThat(all.get(rank).shape()).containsExactly(rank, 300);
              assertThat(all.get(rank).sum().item()).isEqualTo(300.0 * rank * rank);
            }
            assertThat(ranks.allGather(Tensor.scalar(ranks.rank())).get(ranks.size() - 1).item())
                .isEqualTo(ranks.size() - 1);
          });
    }

    @Test
    void reduceScatterSharesOutTheRows() {
      onEveryRank(
          ranks -> {
            Tensor own = ranks.reduceScatter(Tensor.arange(7).add(ranks.rank()), Reduction.MAX);
            assertThat(Tensor.cat(ranks.allGather(own), 0).toLongArray())
                .isEqualTo(Tensor.arange(7).add(ranks.size() - 1).toLongArray());
            assertThat(own.size(0)).isBetween(7L / ranks.size(), 7L / ranks.size() + 1);
          });
    }

    @Test
    void allToAllDeliversUnevenParts() {
      onEveryRank(
          ranks -> {
            List<Tensor> got =
                ranks.allToAll(
                    IntStream.range(0, ranks.size())
                        .mapToObj(
                            to ->
                                Tensor.full(10 * ranks.rank() + to, DType.INT32, ranks.rank() + to))
                        .toList());
            for (int from = 0; from < ranks.size(); from++) {
              assertThat(got.get(from).toLongArray())
                  .isEqualTo(
                      Tensor.full(10 * from + ranks.rank(), DType.INT64, from + ranks.rank())
                          .toLongArray());
            }
          });
    }

    @Test
    void asynchronousCallsKeepTheirOrderAndOutliveTheirArguments() {
      onEveryRank(
          ranks -> {
            List<Pending<Tensor>> pending = new ArrayList<>();
            try (Scope scope = Scope.open()) {
              IntStream.range(0, 20)
                  .forEach(
                      i ->
                          pending.add(
                              ranks.allReduceAsync(
                                  Tensor.full(i, DType.FLOAT32, i + 1), Reduction.SUM)));
            }
            ranks.barrier();
            assertThat(pending).allMatch(Pending::isDone);
            IntStream.range(0, 20)
                .forEach(
                    i ->
                        assertThat(pending.get(i).await().toDoubleArray())
                            .containsOnly(i * ranks.size()));
          });
    }

    @Test
    void ranksThatDifferAreAllToldHowAndCanGoOn() {
      onEveryRank(
          ranks -> {
            if (ranks.size() > 1) {
              assertThatThrownBy(
                      () ->
                          ranks.allReduce(
                              Tensor.zeros(ranks.rank() == 1 ? 3 : 4000), Reduction.SUM))
                  .hasMessageContainingAll("FLOAT32[3]", "FLOAT32[4000]");
              assertThatThrownBy(
                      () ->
                          ranks.broadcast(
                              Tensor.full(0, ranks.rank() == 0 ? DType.INT64 : DType.FLOAT64, 2),
                              0))
                  .hasMessageContainingAll("INT64", "FLOAT64");
              assertThatThrownBy(
                      () ->
                          (ranks.rank() == 0
                                  ? ranks.barrierAsync()
                                  : ranks.allGatherAsync(Tensor.zeros(1)))
                              .await())
                  .hasMessageContainingAll("barrier", "allGather");
            }
            assertThatThrownBy(() -> ranks.allReduce(Tensor.arange(2), Reduction.MEAN))
                .isInstanceOf(BadInputException.class);
            assertThat(ranks.allReduce(Tensor.scalar(1), Reduction.SUM).item())
                .isEqualTo(ranks.size());
          });
    }
  }

  @Nested
  final class OneRank extends Contract {
    @Override
    void onEveryRank(Consumer<Communicator> check) {
      run(1, rank -> Map.of(), world -> world, check);
    }
  }

  @Nested
  final class Gloo extends Contract {
    @Override
    void onEveryRank(Consumer<Communicator> check) {
      // It takes only one rank that does not share memory.
      run(
          3,
          rank -> Map.of("LOCKSTEP_SHARED_MEMORY", rank == 1 ? "0" : "1"),
          over(dev.lockstep.comm.internal.transport.Gloo.class),
          check);
    }
  }

  @Nested
  final class SharedMemory extends Contract {
    @Override
    void onEveryRank(Consumer<Communicator> check) {
      run(3, rank -> Map.of(), over(SharedMemoryTransport.class), check);
    }
  }

  @Nested
  final class SubGroups extends Contract {
    @Override
    void onEveryRank(Consumer<Communicator> check) {
      run(
          5,
          rank -> Map.of(),
          world -> {
            Communicator half = world.split(world.rank() % 2);
            assertThat(List.of(half.rank(), half.size()))
                .containsExactly(world.rank() / 2, 3 - world.rank() % 2);
            return half;
          },
          check);
    }
  }

  @Nested
  final class ByHost extends Contract {
    @Override
    void onEveryRank(Consumer<Communicator> check) {
      run(
          4,
          rank -> Map.of("LOCKSTEP_HOST", rank == 1 ? "b" : "a"),
          world -> {
            Group byHost = world.group().byHost();
            return () -> byHost;
          },
          check);
    }
  }
}
