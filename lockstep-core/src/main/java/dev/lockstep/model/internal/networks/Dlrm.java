package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Indexed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code dlrm}: the dense features become one more field, and a perceptron sees it with the dot
 * products of all pairs of fields (Naumov et al., 2019).
 */
final class Dlrm extends TabularNetwork {
  private final @Nullable Sequential bottom;
  private final Sequential top;

  /** The places above the diagonal of the flattened matrix of products. */
  private final long[] pairs;

  static Function<Sizes, Module> read(Setting model) {
    List<Integer> bottom = model.option("bottom").counts(1, List.of(64));
    return sizes -> new Dlrm(sizes, bottom);
  }

  private Dlrm(Sizes sizes, List<Integer> bottomWidths) {
    super(sizes);
    int count = table.count() + (denseWidth > 0 ? 1 : 0);
    Require.that(denseWidth > 0 || count > 1, "dlrm needs a numeric column or two categories");
    List<Integer> widths =
        Stream.concat(bottomWidths.stream(), Stream.of(sizes.embedding())).toList();
    bottom =
        denseWidth > 0
            ? child("bottom", Sequential.of(stack(denseWidth, widths, sizes.dropout())))
            : null;
    pairs =
        LongStream.range(0, (long) count * count)
            .filter(place -> place / count < place % count)
            .toArray();
    top = child("top", perceptron((long) pairs.length + (denseWidth > 0 ? sizes.embedding() : 0)));
  }

  @Override
  Tensor logits(Tensors inputs, List<Tensor> dense, List<Tensor> fields) {
    List<Tensor> summary = bottom == null ? List.of() : List.of(bottom.forward(join(dense)));
    Tensor all =
        join(
            Stream.concat(summary.stream().map(each -> each.unsqueeze(1)), fields.stream())
                .toList());
    // gather's backward adds along rows, where index_select's walks down each column.
    Tensor places = DeviceTensors.beside(Tensor.of(pairs), all).expand(all.size(0), pairs.length);
    Tensor products = all.matmul(all.transpose(1, 2)).flatten(1).gather(1, places);
    return top.forward(flat(summary, List.of(products)));
  }

  @Override
  Value describeLogits(Map<String, Value> inputs, List<Value> dense, List<Value> fields) {
    List<Value> summary =
        bottom == null ? List.of() : List.of(applied(bottom, Value.cat(dense, 1)));
    if (pairs.length == 0) {
      return applied(top, summary.get(0));
    }
    Value all =
        Value.cat(
            Stream.concat(summary.stream().map(each -> each.unsqueeze(1)), fields.stream())
                .toList(),
            1);
    Value products =
        Indexed.select(all.matmul(all.transpose(1, 2)).flatten(1), 1, pairs)
            .withGradient(all, gradient -> symmetric(gradient, (int) all.size(1)).matmul(all));
    return applied(top, describeFlat(summary, List.of(products)));
  }

  /** Each pair's value on both sides of a diagonal of zeros. */
  private Value symmetric(Value ofPairs, int count) {
    long[] places = new long[count * count];
    for (int pair = 0; pair < pairs.length; pair++) {
      places[(int) pairs[pair]] = pair + 1L;
      places[(int) (pairs[pair] % count * count + pairs[pair] / count)] = pair + 1L;
    }
    Value zeros = ofPairs.graph().constant(0).expand(ofPairs.size(0), 1);
    return Indexed.select(Value.cat(List.of(zeros, ofPairs), 1), 1, places)
        .reshape(-1, count, count);
  }
}
