package dev.lockstep.model.internal.recommend;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Scores all items for some users, a block at a time, and keeps each user's best. Use it without
 * gradients.
 */
final class ItemRanking {
  private static final int SCORES_AT_ONCE = 1 << 22;

  /**
   * The best items lie in the groups of so many that have the best maxima, and those are quick to
   * find.
   */
  private static final int GROUP = 32;

  /** {@code [users, count]}, the best first. An item that was left out scores minus infinity. */
  record Top(Tensor scores, Tensor ids) {}

  /**
   * Sees a block of scores {@code [users, items]} from the id {@code start} on, and may change it.
   */
  interface Visitor {
    void visit(int start, Tensor scores);
  }

  private final Tensor users;
  private final ItemVectors items;
  private final List<long[]> hidden;

  /** {@code hidden} has, for each user, the items to leave out. */
  ItemRanking(Tensor users, ItemVectors items, List<long[]> hidden) {
    this.users = users.to(DType.FLOAT32);
    this.items = items;
    this.hidden = hidden;
  }

  Top top(int count) {
    return top(count, (start, scores) -> {}, (start, scores) -> {});
  }

  /** The visitors see each block before and after its items are left out. */
  Top top(int count, Visitor before, Visitor after) {
    int block = (int) Math.max(1, SCORES_AT_ONCE / users.size(0) / GROUP) * GROUP;
    List<Top> best = new ArrayList<>();
    for (int start = 0; start < items.count(); start += block) {
      try (Scope scope = Scope.open()) {
        Tensor scores =
            users
                .matmul(items.range(start, Math.min(items.count(), start + block)).transpose(0, 1))
                .to(DType.FLOAT32);
        before.visit(start, scores);
        hide(start, scores);
        after.visit(start, scores);
        Top own = topOf(scores, count);
        best.add(new Top(scope.escape(own.scores()), scope.escape(own.ids().add((long) start))));
      }
    }
    return among(
        Tensor.cat(best.stream().map(Top::scores).toList(), 1),
        Tensor.cat(best.stream().map(Top::ids).toList(), 1),
        count);
  }

  private void hide(int start, Tensor scores) {
    long width = scores.size(1);
    long[] places =
        IntStream.range(0, hidden.size())
            .mapToObj(
                user ->
                    Arrays.stream(hidden.get(user))
                        .filter(id -> id >= start && id < start + width)
                        .map(id -> user * width + id - start))
            .flatMapToLong(each -> each)
            .toArray();
    if (places.length > 0) {
      Tensor.call(
          "index_fill_.int_Scalar",
          scores.reshape(-1),
          0,
          DeviceTensors.beside(Tensor.of(places), scores),
          Double.NEGATIVE_INFINITY);
    }
  }

  private static Top topOf(Tensor scores, int count) {
    long width = scores.size(1);
    if (width % GROUP != 0 || width < 4L * count * GROUP) {
      List<Tensor> found = scores.topK((int) Math.min(count, width), 1);
      return new Top(found.get(0), found.get(1));
    }
    Tensor maxima =
        Tensor.call("amax", scores.reshape(scores.size(0), -1, GROUP), new long[] {2}).get(0);
    Tensor within = DeviceTensors.beside(Tensor.arange(GROUP), scores);
    Tensor ids = maxima.topK(count, 1).get(1).unsqueeze(2).mul((long) GROUP).add(within).flatten(1);
    return among(scores.gather(1, ids), ids, count);
  }

  private static Top among(Tensor scores, Tensor ids, int count) {
    List<Tensor> found = scores.topK((int) Math.min(count, scores.size(1)), 1);
    return new Top(found.get(0), ids.gather(1, found.get(1)));
  }
}
