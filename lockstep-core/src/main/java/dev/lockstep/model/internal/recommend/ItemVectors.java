package dev.lockstep.model.internal.recommend;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Seeds;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * An item's vector: its row of a table, plus what a tower makes of its columns. A saved model has
 * the sum in the table, and keeps the tower for new items.
 */
final class ItemVectors extends Module {
  static final double DEVIATION = 0.02;

  /** So many items lose their row in each step, so that the tower alone can place a new one. */
  private static final double ROWS_DROPPED = 0.3;

  final Embedding table;
  private final int count;
  private final boolean drops;
  private final @Nullable FeatureTower tower;

  /** By id, the items' columns as they are stored. Null unless the tower is still to be added. */
  private final @Nullable Tensors described;

  ItemVectors(RecommenderSpec spec, @Nullable Tensors described) {
    this.described = described;
    count = spec.catalogue().size();
    drops = spec.sizes().dropout() > 0;
    Parameter weight = Parameter.normal(DEVIATION, count, spec.sizes().width());
    table = child("table", new Embedding(spec.sizes().negatives() > 0 ? weight.sparse() : weight));
    tower =
        spec.items() == null
            ? null
            : child("tower", new FeatureTower(spec.items(), spec.sizes().width()));
  }

  int count() {
    return count;
  }

  Tensor of(long[] ids) {
    Tensor places = Tensor.of(ids);
    Tensor rows = table.forward(places);
    if (described == null) {
      return rows;
    }
    if (drops && isTraining()) {
      rows = rows.mul(DeviceTensors.beside(Tensor.of(kept(ids), ids.length, 1), rows));
    }
    return rows.add(ofNew(described.map(all -> all.indexSelect(0, places))));
  }

  Tensor range(int start, int end) {
    return described == null && RemoteTable.of(table.weight()).isEmpty()
        ? table.weight().tensor().narrow(0, start, end - start)
        : of(LongStream.range(start, end).toArray());
  }

  /** Of items that have no row, from their columns as they are stored. */
  Tensor ofNew(Tensors stored) {
    return requireNonNull(tower)
        .embed(stored.map(each -> DeviceTensors.send(each, Gpus.ofThread())));
  }

  /** The same on every worker. */
  private static float[] kept(long[] ids) {
    float[] kept = new float[ids.length];
    for (int i = 0; i < ids.length; i++) {
      kept[i] =
          (Seeds.mix(Seeds.next(ThreadRandom.sharedSeed(), ids[i])) >>> 11)
                  < ROWS_DROPPED * (1L << 53)
              ? 0
              : 1;
    }
    return kept;
  }
}
