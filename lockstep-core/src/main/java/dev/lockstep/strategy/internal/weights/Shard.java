package dev.lockstep.strategy.internal.weights;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Timeline;
import dev.lockstep.optim.internal.WeightUpdate;
import dev.lockstep.strategy.internal.weights.WeightStore.Span;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Updates one partition of a store, and the table rows that it is given. One thread uses it. */
public final class Shard {
  /** Neighbouring spans that are used, equally old and in the same groups: one call updates all. */
  private record Run(Span span, long step) {}

  private record Views(Tensor weights, Tensor gradient, Tensors state) {}

  private record CachedViews(long end, Views views) {}

  private record Dense(Run run, Views views) {}

  private record Rows(int parameter, RowSum sum, long step) {}

  private final WeightStore store;
  private final Partition partition;

  /**
   * Those of each contiguous range of the partition, by its start. On a small model, making views
   * costs more than the arithmetic.
   */
  private final Map<Long, CachedViews> cached = new HashMap<>();

  private final Map<Integer, RowUpdater> updaters = new HashMap<>();
  private final List<Dense> dense = new ArrayList<>();
  private final List<Rows> rows = new ArrayList<>();
  private BitSet used = new BitSet();

  /** Its views live in the current scope. */
  public Shard(WeightStore store, Partition partition) {
    this.store = store;
    this.partition = partition;
    List<Span> spans = partition.spans();
    int first = 0;
    for (int next = 1; next <= spans.size(); next++) {
      if (next == spans.size() || !areNeighbours(spans.get(next - 1), spans.get(next))) {
        Span whole = new Span(0, spans.get(first).start(), spans.get(next - 1).end());
        cached.put(whole.start(), new CachedViews(whole.end(), newViews(whole)));
        first = next;
      }
    }
    store.tables.forEach(
        (parameter, table) ->
            updaters.put(
                parameter,
                new RowUpdater(table.weights(), store.rule.average().forStep(table.state()))));
  }

  /**
   * Notes what the next {@link #apply}, in the same scope, changes, and returns its gradients, the
   * tables' last. Parameters that nobody {@code used} are left as they are.
   */
  public List<Tensor> select(BitSet used, Map<Integer, ? extends RowSum> tables) {
    this.used = used;
    dense.clear();
    rows.clear();
    List<Tensor> gradients = new ArrayList<>();
    for (Run run : runs()) {
      Span span = run.span();
      CachedViews whole = cached.get(span.start());
      Views views = whole != null && whole.end() == span.end() ? whole.views() : newViews(span);
      dense.add(new Dense(run, views));
      gradients.add(views.gradient());
    }
    tables.forEach(
        (parameter, sum) -> {
          rows.add(new Rows(parameter, sum, store.updates[parameter] + 1));
          gradients.add(sum.sums());
        });
    return gradients;
  }

  /** Once all shards of the store have selected. */
  public void apply(Verdict verdict, double rate) {
    try (Timeline.Span span = Timeline.open(Timeline.Phase.OPTIMIZER)) {
      Libtorch.flushDenormals(true);
      update(verdict, rate);
    } finally {
      Libtorch.flushDenormals(false);
    }
    if (partition.counts()) {
      used.stream().forEach(parameter -> store.updates[parameter]++);
    }
  }

  private void update(Verdict verdict, double rate) {
    for (Dense part : dense) {
      verdict.clip(part.views().gradient());
      update(part.run().span().parameter(), part.views(), part.run().step(), verdict, rate);
    }
    for (Rows part : rows) {
      verdict.clip(part.sum().sums());
      requireNonNull(updaters.get(part.parameter()))
          .update(
              part.sum(),
              (weights, gradient, state) ->
                  update(
                      part.parameter(),
                      new Views(weights, gradient, state),
                      part.step(),
                      verdict,
                      rate));
    }
  }

  private void update(int parameter, Views of, long step, Verdict verdict, double rate) {
    store.rule.apply(
        parameter,
        new WeightUpdate(of.weights(), of.gradient(), of.state(), step, rate, verdict.skipping()));
  }

  private List<Run> runs() {
    List<Run> runs = new ArrayList<>();
    for (Span span : partition.spans()) {
      if (used.get(span.parameter())) {
        Run next = new Run(span, store.updates[span.parameter()] + 1);
        int last = runs.size() - 1;
        if (last >= 0 && joins(runs.get(last), next)) {
          Span joined = new Span(span.parameter(), runs.get(last).span().start(), span.end());
          runs.set(last, new Run(joined, next.step()));
        } else {
          runs.add(next);
        }
      }
    }
    return runs;
  }

  /** The padding between parameters has zero weights and gradients, so a run may cross it. */
  private static boolean areNeighbours(Span before, Span after) {
    return after.start() - before.end() < SharedWeights.ALIGNMENT;
  }

  private boolean joins(Run last, Run next) {
    List<UpdateRule.Overrides> overrides = store.rule.byParameter();
    UpdateRule.Overrides before = overrides.get(last.span().parameter());
    UpdateRule.Overrides after = overrides.get(next.span().parameter());
    return partition.joined()
        && last.step() == next.step()
        && areNeighbours(last.span(), next.span())
        && before.rateFactor() == after.rateFactor()
        && Objects.equals(before.weightDecay(), after.weightDecay());
  }

  private Views newViews(Span span) {
    return new Views(
        span.of(store.weights),
        span.of(store.gradient),
        store.rule.average().forStep(store.stateOf(span)));
  }
}
