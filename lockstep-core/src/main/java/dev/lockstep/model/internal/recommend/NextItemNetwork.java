package dev.lockstep.model.internal.recommend;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.encoders.PackedTokens;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.nn.internal.ParameterState;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Scores an item for a user by the product of their vectors. A row is one user's events, and each
 * but the first is predicted from those before it. In evaluation only the last is, and the output
 * is {@code [rows, 1 + listed]}: its rank from 0, and then the best items, or -1.
 */
public final class NextItemNetwork extends Module implements RemoteTable.User {
  /**
   * The input of item ids, oldest first and padded with -1. A row has 2 to {@code max_length} + 1.
   */
  public static final String HISTORY = "history";

  /** The input of rows to rank, padded likewise: the items to leave out. */
  public static final String HIDDEN = "hidden";

  private final RecommenderSpec spec;
  private final int listed;
  private final ItemVectors items;
  private final HistoryEncoder encoder;
  private final @Nullable SampledSoftmax sampled;

  /** One with all of an item's vector in its table, as it is saved. */
  public NextItemNetwork(RecommenderSpec spec) {
    this(spec, null, 1);
  }

  /**
   * @param described the items' columns by id, as they are stored, which must outlive it
   * @param listed how many of the best items an evaluation gives
   */
  public NextItemNetwork(RecommenderSpec spec, @Nullable Tensors described, int listed) {
    this.spec = spec;
    this.listed = listed;
    RecommenderSizes sizes = spec.sizes();
    items = child("items", new ItemVectors(spec, described));
    encoder =
        child(
            "users",
            sizes.type() == RecommenderSizes.Type.SASREC
                ? new CausalTransformer(sizes)
                : new UserTower(sizes, spec.users()));
    sampled =
        sizes.negatives() > 0 ? new SampledSoftmax(spec.catalogue(), sizes.negatives()) : null;
  }

  @Override
  public Output forward(Tensors inputs, Tensors labels) {
    List<long[]> rows = PackedTokens.unpadded(inputs.get(HISTORY));
    List<long[]> before = rows.stream().map(row -> Arrays.copyOf(row, row.length - 1)).toList();
    if (inputs.asMap().containsKey(HIDDEN)) {
      long[] targets = rows.stream().mapToLong(row -> row[row.length - 1]).toArray();
      return rank(
          userVectors(before, inputs), targets, PackedTokens.unpadded(inputs.get(HIDDEN)), listed);
    }
    PackedTokens events = new PackedTokens(before);
    long[] targets =
        rows.stream().flatMapToLong(row -> Arrays.stream(row, 1, row.length)).toArray();
    Tensor loss = loss(events, targets, inputs);
    return Output.of(Tensors.none(), Loss.of(loss, targets.length));
  }

  /**
   * {@code [users, width]}. No history is empty, and only the last {@code max_length} events of
   * each are read.
   */
  public Tensor userVectors(List<long[]> histories, Tensors columns) {
    int most = spec.sizes().maxLength();
    PackedTokens events =
        new PackedTokens(
            histories.stream()
                .map(all -> Arrays.copyOfRange(all, Math.max(0, all.length - most), all.length))
                .toList());
    Tensor states = encoder.states(items.of(events.ids), events, columns);
    long[] last = Arrays.stream(events.starts).skip(1).mapToLong(end -> end - 1).toArray();
    return states.indexSelect(0, DeviceTensors.beside(Tensor.of(last), states));
  }

  private Tensor loss(PackedTokens events, long[] targets, Tensors columns) {
    if (sampled == null) {
      return FullSoftmax.loss(
          encoder.states(items.of(events.ids), events, columns),
          items.range(0, items.count()),
          targets);
    }
    long[] sample = sampled.sample();
    // One look-up gives one sparse gradient, with none to add up.
    Tensor all =
        items.of(Stream.of(events.ids, targets, sample).flatMapToLong(Arrays::stream).toArray());
    Tensor states = encoder.states(all.narrow(0, 0, targets.length), events, columns);
    return sampled.loss(
        states, targets, sample, all.narrow(0, targets.length, targets.length + sample.length));
  }

  /** Of the ids from {@code start} up to {@code end}. */
  public Tensor itemVectors(int start, int end) {
    return items.range(start, end);
  }

  /** The output of an evaluation, with so many {@code listed}. */
  public Output rank(Tensor users, long[] targets, List<long[]> hidden, int count) {
    HeldOutRanks held = new HeldOutRanks(users, items, targets);
    ItemRanking.Top top =
        new ItemRanking(users, items, hidden).top(count, held::addToSum, held::countHigher);
    Tensor ids =
        DeviceTensors.toHost(top.ids().maskedFill(top.scores().isFinite().logicalNot(), -1));
    Tensor ranks = Tensor.of(held.ranks(hidden), targets.length, 1);
    return Output.of(
        Tensors.of(OUTPUT, Tensor.cat(List.of(ranks, ids.to(DType.FLOAT64)), 1)),
        Loss.of(held.loss(), targets.length));
  }

  /** For each user, at most so many items that are not {@code hidden}, the best first. */
  public List<List<ScoredItem>> best(Tensor users, List<long[]> hidden, int count) {
    ItemRanking.Top top = new ItemRanking(users, items, hidden).top(count);
    long[] ids = top.ids().toLongArray();
    float[] scores = top.scores().toFloatArray();
    int width = (int) top.ids().size(1);
    return IntStream.range(0, hidden.size())
        .mapToObj(
            user ->
                IntStream.range(user * width, (user + 1) * width)
                    .filter(at -> scores[at] > Float.NEGATIVE_INFINITY)
                    .mapToObj(at -> new ScoredItem((int) ids[at], scores[at]))
                    .toList())
        .toList();
  }

  /**
   * A copy as it is saved, of an instance in evaluation mode, for a catalogue that may have further
   * items.
   *
   * @param added their columns as they are stored, or null
   */
  public NextItemNetwork settled(Catalogue catalogue, @Nullable Tensors added) {
    NextItemNetwork copy =
        new NextItemNetwork(
            new RecommenderSpec(spec.sizes(), catalogue, spec.users(), spec.items()));
    try (Scope scope = Scope.open()) {
      Autograd.withoutGradients(
          () -> {
            if (!RemoteTable.in(this).isEmpty()) {
              RemoteTable.showRowsFor(this, Tensors.of(HIDDEN, Tensor.zeros(1)));
            }
            Tensor known = items.range(0, items.count());
            Tensor all = added == null ? known : Tensor.cat(List.of(known, items.ofNew(added)), 0);
            copy.loadState(state().with("items.table.weight", all));
            return copy;
          });
    }
    copy.setTraining(false);
    return copy;
  }

  @Override
  public void lookups(Tensors inputs, BiConsumer<ParameterState, Tensor> tableAndIds) {
    if (sampled != null) {
      tableAndIds.accept(
          items.table.weight(),
          inputs.asMap().containsKey(HIDDEN)
              ? Tensor.arange(items.count())
              : Tensor.cat(
                  List.of(
                      inputs.get(HISTORY).to(DType.INT64).reshape(-1), Tensor.of(sampled.sample())),
                  0));
    }
  }

  /** The rows of an input. */
  public static Tensor padded(List<long[]> rows) {
    int width = Math.max(1, rows.stream().mapToInt(row -> row.length).max().orElse(0));
    long[] all = new long[Math.multiplyExact(rows.size(), width)];
    Arrays.fill(all, -1);
    for (int row = 0; row < rows.size(); row++) {
      System.arraycopy(rows.get(row), 0, all, row * width, rows.get(row).length);
    }
    return Tensor.of(all, rows.size(), width);
  }

  @Override
  protected Map<String, Value> describeNamed(Map<String, Value> inputs) {
    throw new Undescribed("a recommender's shapes follow each batch's events");
  }
}
