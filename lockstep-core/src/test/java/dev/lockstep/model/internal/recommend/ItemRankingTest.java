package dev.lockstep.model.internal.recommend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Output;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ItemRankingTest {
  /** So many users make several blocks, of which the last is ragged. */
  @Test
  void blocksAndGroupsFindWhatAWholeSortDoes() {
    int users = 300;
    int items = 30_011;
    Catalogue catalogue =
        new Catalogue(
            IntStream.range(0, items).mapToObj(Integer::toString).toList(), new long[items]);
    RecommenderSizes sizes =
        new RecommenderSizes(RecommenderSizes.Type.TWO_TOWER, 8, 0, 1, 4, 0, 0);
    try (Scope scope = Scope.open();
        NextItemNetwork network =
            new NextItemNetwork(new RecommenderSpec(sizes, catalogue, null, null))) {
      Tensor.manualSeed(0);
      Tensor vectors = Tensor.randn(users, 8).mul(20.0);
      Tensor scores = vectors.matmul(network.itemVectors(0, items).detach().transpose(0, 1));
      long[] order = scores.topK(8, 1).get(1).toLongArray();
      List<long[]> hidden =
          IntStream.range(0, users)
              .mapToObj(user -> new long[] {order[8 * user], order[8 * user + 2]})
              .toList();
      long[] targets =
          IntStream.range(0, users).mapToLong(user -> order[8 * user + user % 8]).toArray();

      Output output = Autograd.withoutGradients(() -> network.rank(vectors, targets, hidden, 3));

      double[] found = output.tensors().only().toDoubleArray();
      double[] ranks = {Double.POSITIVE_INFINITY, 0, Double.POSITIVE_INFINITY, 1, 2, 3, 4, 5};
      for (int user = 0; user < users; user++) {
        assertThat(Arrays.copyOfRange(found, 4 * user, 4 * user + 4))
            .containsExactly(
                ranks[user % 8],
                (double) order[8 * user + 1],
                (double) order[8 * user + 3],
                (double) order[8 * user + 4]);
      }
      assertThat(output.loss().orElseThrow().value().item())
          .isCloseTo(
              Losses.crossEntropy().apply(scores, Tensor.of(targets)).value().item(), within(1e-4));
    }
  }
}
