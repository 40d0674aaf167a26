package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Indexed;
import dev.lockstep.graph.internal.Lookup;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A learned, piecewise-linear embedding of each binned number (Gorishniy et al., 2022), and then a
 * ReLU. Each column's {@code weight} has a row for the scaled value, one for its being missing, and
 * one for each bin, which is 0 at the median and rises to 1 across the bin. A frequent value adds
 * its own row of {@code frequent}.
 */
final class NumberEmbedding extends Module {
  private static final int FIRST_BIN = 2;

  private final int columns;
  private final int bins;
  private final Parameter weight;
  private final Parameter bias;
  private final @Nullable Parameter frequent;

  /** By column and bin: 1 above the median, -1 below it, and 0 where the column has no more. */
  private final float[] sides;

  /** Likewise, minus the number of bins between it and the median. */
  private final float[] starts;

  /** The columns that have frequent values, and where the rows of each start. */
  private final long[] coded;

  private final long[] offsets;

  NumberEmbedding(List<Bins> all, int width) {
    columns = all.size();
    bins = Math.max(1, all.stream().mapToInt(Bins::count).max().orElseThrow());
    sides = new float[columns * bins];
    starts = new float[sides.length];
    for (int column = 0; column < columns; column++) {
      int below = all.get(column).belowMedian();
      for (int bin = 0; bin < all.get(column).count(); bin++) {
        sides[column * bins + bin] = bin < below ? -1 : 1;
        starts[column * bins + bin] = bin < below ? bin + 1 - below : below - bin;
      }
    }
    coded =
        LongStream.range(0, columns).filter(i -> all.get((int) i).frequentValues() > 0).toArray();
    offsets = new long[coded.length];
    long rows = 0;
    for (int i = 0; i < coded.length; i++) {
      offsets[i] = rows;
      rows += all.get((int) coded[i]).frequentValues() + 1;
    }
    weight =
        parameter(
            "weight", new Parameter(fresh -> draw(fresh, all), columns, FIRST_BIN + bins, width));
    bias = parameter("bias", Parameter.uniform(1, columns, 1, width));
    frequent = rows == 0 ? null : parameter("frequent", Parameter.constant(0, rows, width));
  }

  /**
   * Each element starts as a line plus a random walk over the bins, so that members differ. Being
   * missing starts at 0, and stays there if training never sees it.
   */
  private static void draw(Tensor weight, List<Bins> all) {
    double[] steps =
        all.stream().mapToDouble(each -> Math.pow(Math.max(1, each.count()), -0.5)).toArray();
    Tensor walks = weight.fillNormal(0, 1);
    weight.copyFrom(walks.mul(Tensor.of(steps, steps.length, 1, 1)));
    weight.select(1, 0).fillUniform(-1, 1);
    weight.select(1, 1).fill(0);
  }

  /** From a batch's binned input to {@code [rows, columns, width]}. */
  @Override
  public Tensor forward(Tensor binned) {
    Tensor parts =
        binned.reshape(binned.size(0), columns, NumericColumn.BINNED_WIDTH).transpose(0, 1);
    Tensor code = parts.narrow(2, 2, 1);
    Tensor ramps =
        Tensor.call(
                "addcmul",
                Tensor.of(starts, columns, 1, bins),
                parts.narrow(2, 1, 1).contiguous(),
                Tensor.of(sides, columns, 1, bins))
            .get(0);
    Tensor basis =
        Tensor.cat(List.of(parts.narrow(2, 0, 1), code.neg().relu(), ramps.clamp(0, 1)), 2);
    Tensor embedded = Tensor.call("baddbmm", bias.tensor(), basis, weight.tensor()).get(0);
    if (frequent != null) {
      Tensor chosen = Tensor.of(coded);
      Tensor ids = code.squeeze(2).indexSelect(0, chosen).relu().to(DType.INT64);
      Tensor own = new Embedding(frequent).forward(ids.add(Tensor.of(offsets, coded.length, 1)));
      embedded = Tensor.call("index_add", embedded, 0, chosen, own.to(embedded.dtype())).get(0);
    }
    return embedded.relu().transpose(0, 1);
  }

  @Override
  protected Value describe(Value binned) {
    Graph graph = binned.graph();
    List<Value> parts =
        binned
            .reshape(binned.size(0), columns, NumericColumn.BINNED_WIDTH)
            .transpose(0, 1)
            .split(2, 1, 1, 1);
    Value code = parts.get(2);
    Value ramps =
        parts
            .get(1)
            .contiguous()
            .mul(graph.constant(sides, columns, 1, bins))
            .add(graph.constant(starts, columns, 1, bins));
    Value basis =
        Value.cat(
            List.of(parts.get(0), code.mul(-1).relu(), Aten.like("clamp.out", ramps, 0, 1)), 2);
    Value embedded = basis.matmul(graph.weight(weight), graph.weight(bias));
    if (frequent != null) {
      Value ids = Indexed.select(code.squeeze(2), 0, coded).relu().to(DType.INT64);
      Value own = new Lookup(frequent, -1).of(ids.add(graph.constant(offsets, coded.length, 1)));
      embedded = Indexed.add(embedded, 0, coded, own);
    }
    return embedded.relu().transpose(0, 1);
  }
}
