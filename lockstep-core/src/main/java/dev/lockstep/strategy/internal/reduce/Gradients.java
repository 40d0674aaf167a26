package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One replica's gradients of one loss term, or of the whole loss, summed over its micro-batches.
 * Other replicas read them, so they belong to no scope: an exception must not free them.
 */
public final class Gradients implements AutoCloseable {
  /** Rows of a table's gradient. An id may repeat. */
  public static final class Rows {
    public final Tensor values;

    /** They stay a tensor only on a GPU, where reading them would wait for it. */
    private final @Nullable Tensor onGpu;

    public final long[] ids;

    Rows(long[] ids, @Nullable Tensor onGpu, Tensor values) {
      this.ids = ids;
      this.onGpu = onGpu;
      this.values = values;
    }

    /** Beside the values. */
    Tensor idTensor() {
      return onGpu != null ? onGpu : DeviceTensors.beside(Tensor.of(ids), values);
    }
  }

  /** Other replicas read one parameter's while backward adds another's. */
  private final Map<Integer, List<RowProduct>> factored = new ConcurrentHashMap<>();

  private final List<Tensor> ownFactors = new ArrayList<>();
  private final List<Tensor> borrowedFactors = new ArrayList<>();

  /** The parameters whose dense gradient is not ours to free. */
  private final BitSet borrowed = new BitSet();

  private final @Nullable String term;
  private final double divisor;
  private final @Nullable Tensor[] dense;

  /** Autograd's results may alias each other; a sum that we made is safe to add to. */
  private final boolean[] summed;

  private final Map<Integer, List<Rows>> sparse = new HashMap<>();

  /**
   * @param term null for a whole loss, whose terms were divided by their true weights
   * @param divisor what the term's sum was divided by, in place of its yet unknown total weight
   */
  public Gradients(@Nullable String term, double divisor, int parameters) {
    this.term = term;
    this.divisor = divisor;
    dense = new Tensor[parameters];
    summed = new boolean[parameters];
  }

  /** For tables' rows alone, which need no correction. */
  public static Gradients ofRows() {
    return new Gradients(null, 1, 0);
  }

  /** Tells a term's gradients from another's, and from those of a whole loss, for a null term. */
  public static String keyOf(@Nullable String term) {
    return term == null ? "" : "." + term;
  }

  /** Whether gradients of this key enter the sum. */
  static boolean counts(String key, LossTotals totals) {
    return key.isEmpty() || totals.weight(key.substring(1)) > 0;
  }

  String key() {
    return keyOf(term);
  }

  public double divisor() {
    return divisor;
  }

  /** What turns these gradients into a share of the global batch's. */
  double factor(LossTotals totals) {
    if (term == null) {
      return 1;
    }
    double weight = totals.weight(term);
    return weight > 0 ? divisor / weight : 0;
  }

  public void addDense(int index, Tensor gradient) {
    Tensor before = dense[index];
    Tensor next = gradient.toDense();
    if (before == null) {
      dense[index] = next.keep();
    } else if (summed[index]) {
      before.addInPlace(next, 1);
    } else {
      dense[index] = before.add(next).keep();
      summed[index] = true;
      before.close();
    }
  }

  /** As a parameter's whole gradient, which stays its owner's, and unchanged during the step. */
  public void borrowDense(int index, Tensor gradient) {
    dense[index] = gradient;
    borrowed.set(index);
  }

  /** Adds what a tensor holds now. */
  public void accumulate(int index, Tensor gradient) {
    boolean first = dense[index] == null;
    addDense(index, first ? gradient.copy() : gradient);
    summed[index] = true;
  }

  /** A table that something also uses whole, such as a tied output layer, gives all its rows. */
  public void addRows(int index, Tensor gradient) {
    Tensor ids = gradient.isSparse() ? Tensor.call("_indices", gradient).get(0) : null;
    if (Gpus.holds(gradient)) {
      boolean byRow = ids != null && ids.size(0) == 1;
      Tensor rows =
          ids != null && byRow
              ? ids.select(0, 0)
              : DeviceTensors.beside(Tensor.arange(gradient.size(0)), gradient);
      Tensor values = byRow ? Tensor.call("_values", gradient).get(0) : gradient.toDense();
      sparse
          .computeIfAbsent(index, unused -> new ArrayList<>())
          .add(new Rows(new long[0], rows.keep(), values.keep()));
    } else if (ids != null && ids.size(0) == 1) {
      addRows(index, ids.toLongArray(), Tensor.call("_values", gradient).get(0).contiguous());
    } else {
      addRows(
          index, LongStream.range(0, gradient.size(0)).toArray(), gradient.toDense().contiguous());
    }
  }

  /** Takes over {@code values}, which are contiguous. */
  public void addRows(int index, long[] ids, Tensor values) {
    sparse
        .computeIfAbsent(index, unused -> new ArrayList<>())
        .add(new Rows(ids, null, values.keep()));
  }

  /** Takes over both matrices. */
  public void addFactors(int index, Tensor left, Tensor right) {
    Collections.addAll(ownFactors, left.keep(), right.keep());
    add(index, RowProduct.of(left, right));
  }

  /** A product whose factors stay their owner's, and unchanged during the step. */
  public void borrowFactors(int index, List<Tensor> factors, RowProduct product) {
    borrowedFactors.addAll(factors);
    add(index, product);
  }

  private void add(int index, RowProduct product) {
    factored.computeIfAbsent(index, unused -> new ArrayList<>()).add(product);
  }

  List<RowProduct> factors(int index) {
    return factored.getOrDefault(index, List.of());
  }

  @Nullable Tensor dense(int index) {
    return dense[index];
  }

  public List<Rows> rows(int index) {
    return sparse.getOrDefault(index, List.of());
  }

  /** The parameters that have a gradient here. */
  BitSet used() {
    BitSet used = new BitSet();
    for (int index = 0; index < dense.length; index++) {
      used.set(index, dense[index] != null);
    }
    sparse.keySet().forEach(used::set);
    factored.keySet().forEach(used::set);
    return used;
  }

  double squares() {
    return Verdict.squares(Stream.concat(tensors(), borrowedFactors.stream()).toList());
  }

  @Override
  public void close() {
    borrowed.stream().forEach(index -> dense[index] = null);
    tensors().forEach(Tensor::close);
  }

  private Stream<Tensor> tensors() {
    List<@Nullable Tensor> all = new ArrayList<>(Arrays.asList(dense));
    all.addAll(ownFactors);
    for (List<Rows> parts : sparse.values()) {
      parts.forEach(rows -> Collections.addAll(all, rows.values, rows.onGpu));
    }
    return all.stream().filter(Objects::nonNull);
  }
}
