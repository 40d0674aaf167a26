package dev.lockstep.model.internal.networks;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.List;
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
}
