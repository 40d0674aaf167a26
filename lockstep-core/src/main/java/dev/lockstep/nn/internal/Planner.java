package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.plan.GraphPlan;
import dev.lockstep.graph.internal.plan.Workspace;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a model's passes, once for each shape of batch, and runs them. One thread at a time uses
 * it. Whether a pass is planned follows from the model and the batch alone, so a resumed run
 * computes the same bits.
 */
public final class Planner implements AutoCloseable {
  /** Inference takes a power of two of rows at a time, up to so many and to so many bytes. */
  private static final long MOST_ROWS = 1024;

  private static final long MOST_INPUT_BYTES = 4 << 20;

  /** Up to so many rows, a second run costs more than any padding. */
  private static final long FEW_ROWS = 16;

  /** The terms of a loss by name, each a {@link LossSum}, from a model and a batch. */
  public interface Terms {
    Map<String, Value> describe(
        ModuleState model, Map<String, Value> inputs, Map<String, Value> labels);
  }

  /** A plan, and the names of its results. */
  public record Planned(GraphPlan plan, List<String> names) {}

  private final ModuleState model;
  private final Graph.Purpose training;
  private final PlanCache plans;

  /** Why nothing is planned, or null. */
  private final @Nullable String refusal;

  private PlanCache.@Nullable Outcome lastTrained;

  /** {@code refusal} is why nothing is to be planned, or null. */
  public Planner(ModuleState model, boolean bf16, @Nullable String refusal) {
    this.model = model;
    training = bf16 ? Graph.Purpose.TRAINING_IN_BF16 : Graph.Purpose.TRAINING;
    plans = new PlanCache(model);
    this.refusal = refusal != null || Dnnl.isPresent() ? refusal : "this installation lacks oneDNN";
  }

  /** Tells the user how the last training pass ran. Empty before the first. */
  public Optional<String> summary() {
    return Optional.ofNullable(lastTrained)
        .map(
            last ->
                last.planned() != null
                    ? "the step is planned"
                    : "the step is eager, because " + last.obstacle());
  }

  /**
   * Runs a training pass forward, in the current scope. Empty if it has to run eagerly.
   *
   * @param terms the same at each call, or null for a loss that only the user's code knows
   * @param alone whether the step has no other micro-batch
   */
  public Optional<Planned> train(
      Tensors inputs, Tensors labels, @Nullable Terms terms, boolean alone) {
    if (refusal != null || terms == null) {
      lastTrained =
          new PlanCache.Outcome(null, refusal != null ? refusal : "the program computes the loss");
      return Optional.empty();
    }
    Signature given = Signature.of(inputs);
    Signature truth = Signature.of(labels);
    lastTrained =
        plans.find(
            List.of(given, truth, alone), space -> planTraining(given, truth, terms, alone, space));
    Planned planned = lastTrained.planned();
    if (planned == null) {
      return Optional.empty();
    }
    List<Tensor> tensors = new ArrayList<>(inputs.asMap().values());
    tensors.addAll(labels.asMap().values());
    run(planned.plan(), tensors);
    return Optional.of(planned);
  }

  /** The model's outputs, in the current scope. Empty if it has to run eagerly. */
  public Optional<Tensors> infer(Tensors inputs) {
    return infer(inputs, Signature.of(inputs));
  }

  /** As {@link #infer(Tensors)}, for a caller that has the inputs' signature already. */
  public Optional<Tensors> infer(Tensors inputs, Signature given) {
    long rows = given.rows();
    if (refusal != null || rows == 0 || Gpus.ofThread() != Gpus.HOST || plans.isAnyTraining()) {
      return Optional.empty();
    }
    long fitting = MOST_INPUT_BYTES / Math.max(1, given.bytes() / rows);
    long most = Long.highestOneBit(Math.max(1, Math.min(MOST_ROWS, fitting)));
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    for (long start = 0; start < rows; ) {
      long size = Math.min(most, sizeFor(rows - start));
      Signature sized = given.withRows(size);
      Planned planned = plans.find(sized, space -> planInference(sized, space)).planned();
      if (planned == null) {
        return Optional.empty();
      }
      infer(planned, inputs, start, Math.min(size, rows - start), outputs);
      start += size;
    }
    return Optional.of(Tensors.of(outputs));
  }

  @Override
  public void close() {
    plans.close();
  }

  /** A power of two: all the rows if that pads them by a third at most, and else most of them. */
  private static long sizeFor(long rows) {
    long above = Long.highestOneBit(2 * rows - 1);
    return rows <= FEW_ROWS || 4 * rows >= 3 * above ? above : above / 2;
  }

  private Planned planTraining(
      Signature inputs, Signature labels, Terms terms, boolean alone, Workspace space) {
    Graph graph = new Graph(training);
    Map<String, Value> given = inputs.inputsOf(graph);
    Map<String, Value> truth = labels.inputsOf(graph);
    Map<String, Value> losses = terms.describe(model, given, truth);
    Undescribed.unless(!losses.isEmpty(), "there is no loss");
    List<Value> all = Stream.concat(given.values().stream(), truth.values().stream()).toList();
    return new Planned(
        GraphPlan.forwardAndBackward(
            all, List.copyOf(losses.values()), alone && losses.size() == 1, space),
        List.copyOf(losses.keySet()));
  }

  private Planned planInference(Signature inputs, Workspace space) {
    Map<String, Value> given = inputs.inputsOf(new Graph(Graph.Purpose.INFERENCE));
    Map<String, Value> results = ModuleState.applied(model, given);
    return new Planned(
        GraphPlan.forward(List.copyOf(given.values()), List.copyOf(results.values()), space),
        List.copyOf(results.keySet()));
  }

  /** Writes these rows of the outputs, which it makes if they are missing. */
  private static void infer(
      Planned planned, Tensors inputs, long start, long rows, Map<String, Tensor> outputs) {
    try (Scope scope = Scope.open()) {
      List<Tensor> given = new ArrayList<>(inputs.asMap().values());
      long all = given.get(0).size(0);
      given.replaceAll(each -> rowsOf(each, start, rows));
      run(planned.plan(), given);
      for (int i = 0; i < planned.names().size(); i++) {
        Tensor result = planned.plan().result(i);
        long[] shape = result.shape();
        shape[0] = all;
        Tensor whole =
            outputs.computeIfAbsent(
                planned.names().get(i), name -> scope.escape(Tensor.empty(result.dtype(), shape)));
        rowsOf(whole, start, rows).copyFrom(rowsOf(result, 0, rows));
      }
    }
  }

  /**
   * Rows that the plan has beyond those given repeat the first, whose ids are known to be at hand.
   */
  private static void run(GraphPlan plan, List<Tensor> given) {
    for (int i = 0; i < given.size(); i++) {
      Tensor input = plan.input(i);
      if (input != null) {
        Tensor own = given.get(i).requiresGrad() ? given.get(i).detach() : given.get(i);
        long rows = own.size(0);
        rowsOf(input, 0, rows).copyFrom(own);
        if (rows < input.size(0)) {
          rowsOf(input, rows, input.size(0) - rows).copyFrom(rowsOf(own, 0, 1));
        }
      }
    }
    plan.forward();
  }

  private static Tensor rowsOf(Tensor whole, long start, long rows) {
    return whole.size(0) == rows ? whole : whole.narrow(0, start, rows);
  }
}
