package dev.lockstep.jobs.internal.importance;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.explain.ColumnReplacer;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Finds how much a {@link Criterion} rises when a column's values are shuffled among the rows. The
 * same rows and models give the same result.
 */
public final class PermutationImportance {
  /** A model, and the rows to score it on. Each fold of a cross-validation is one. */
  public record Subject(UnaryOperator<Tensors> model, Dataset rows) {
    /** The module must be in evaluation mode. {@code progress} runs before each batch. */
    public static Subject of(Module module, Dataset rows, Runnable progress) {
      boolean remote = !RemoteTable.in(module).isEmpty();
      UnaryOperator<Tensors> model =
          inputs -> {
            progress.run();
            if (remote) {
              RemoteTable.showRowsFor(module, inputs);
            }
            return Autograd.withoutGradients(() -> module.forward(inputs));
          };
      return new Subject(model, rows);
    }
  }

  private final ModelSpec spec;
  private final List<Subject> subjects;
  private final ColumnReplacer replacer;
  private final Executor executor;
  private final DoubleConsumer progress;

  /** All its work is done by the caller. */
  public PermutationImportance(ModelSpec spec, List<Subject> subjects) {
    this(spec, subjects, Runnable::run, share -> {});
  }

  /** Batches run on the {@code executor}, and {@code progress} hears what share of them is done. */
  public PermutationImportance(
      ModelSpec spec, List<Subject> subjects, Executor executor, DoubleConsumer progress) {
    this.spec = spec;
    this.subjects = subjects;
    this.executor = executor;
    this.progress = progress;
    replacer = new ColumnReplacer(spec);
  }

  /**
   * Takes about {@code draws} rows through the model for each column: a sample of many rows, or
   * several shuffles of few. Some subject must have two rows.
   */
  public Importances measure(Criterion criterion, List<String> columns, int draws) {
    long[] sizes = subjects.stream().mapToLong(subject -> subject.rows().size()).toArray();
    ShufflePlan plan = ShufflePlan.of(sizes, draws, new Inference(spec, null).batchRows());
    List<Integer> places = columns.stream().map(spec.features().names()::indexOf).toList();
    List<BlockTotals> totals =
        Stream.generate(() -> new BlockTotals(plan.blocks(), criterion.heads()))
            .limit(1L + columns.size())
            .toList();
    Deque<CompletableFuture<List<BlockTotals.Part>>> scored = new ArrayDeque<>();
    for (ShufflePlan.Slice slice : plan.slices()) {
      scored.add(CompletableFuture.supplyAsync(() -> score(slice, criterion, places), executor));
    }
    for (ShufflePlan.Slice slice : plan.slices()) {
      Iterator<BlockTotals.Part> parts = Daemons.result(scored.remove()).iterator();
      totals.forEach(each -> each.add(slice.block(), parts.next()));
      progress.accept(1 - (double) scored.size() / plan.slices().size());
    }
    BlockTotals unshuffled = totals.get(0);
    Map<String, Double> metrics = unshuffled.metrics();
    List<Importances.Entry> entries = new ArrayList<>();
    for (int i = 0; i < columns.size(); i++) {
      BlockTotals own = totals.get(1 + i);
      Map<String, Double> changes = own.metrics();
      metrics.forEach((name, before) -> changes.merge(name, -before, Double::sum));
      double rise = own.value() - unshuffled.value();
      entries.add(
          new Importances.Entry(columns.get(i), rise, own.errorOfRise(unshuffled), changes));
    }
    entries.sort(Comparator.comparingDouble(entry -> -entry.rise()));
    long allRows = Arrays.stream(sizes).sum();
    return new Importances(
        entries, unshuffled.value(), metrics, plan.rows(), allRows, plan.shuffles());
  }

  /** With no column shuffled, and then with each. */
  private List<BlockTotals.Part> score(
      ShufflePlan.Slice slice, Criterion criterion, List<Integer> columns) {
    Subject subject = subjects.get(slice.part());
    try (Scope scope = Scope.open()) {
      Batch batch = subject.rows().read(slice.rows());
      Tensors donors = subject.rows().read(slice.donors()).inputs();
      // A script may overwrite its inputs.
      Tensors unshuffled =
          subject.model().apply(batch.inputs().map(Tensor::copy)).map(DeviceTensors::toHost);
      List<BlockTotals.Part> parts = new ArrayList<>();
      Consumer<Tensors> score =
          outputs ->
              parts.add(
                  BlockTotals.Part.of(
                      criterion.terms(outputs, unshuffled, batch.labels()),
                      snapshots(criterion.heads(), outputs, batch.labels())));
      score.accept(unshuffled);
      replacer.run(
          batch.inputs(),
          columns.stream().map(column -> new ColumnReplacer.Replacement(column, donors)).toList(),
          subject.model(),
          (outputs, index) -> score.accept(outputs));
      return parts;
    }
  }

  private List<double[]> snapshots(List<Head> heads, Tensors outputs, Tensors labels) {
    List<double[]> snapshots = new ArrayList<>();
    for (Head head : heads) {
      for (Metric metric : head.metrics()) {
        Metric.State state = metric.newState();
        state.add(spec.pick(outputs, head.label()), spec.pick(labels, head.label()));
        snapshots.add(state.snapshot());
      }
    }
    return snapshots;
  }
}
