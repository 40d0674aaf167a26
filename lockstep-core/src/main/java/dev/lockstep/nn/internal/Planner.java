package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.plan.GraphPlan;
import dev.lockstep.graph.internal.plan.Workspace;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a model's passes, once for each shape of batch, and keeps the plans. One thread at a time
 * uses it. Whether a pass is planned follows from the model and the batch alone, so a resumed run
 * computes the same bits.
 */
public final class Planner implements AutoCloseable {
  /** Plans beyond so many are kept only while all have no more than {@link #MOST_KERNELS}. */
  private static final int LEAST_PLANS = 8;

  private static final int MOST_KERNELS = 200;
  private static final long MOST_ROWS = 1024;

  /** Inference pads its rows to one of so many sizes between two powers of two. */
  private static final int SIZES_PER_OCTAVE = 4;

  /** The terms of a loss by name, each a {@link LossSum}, from a model and a batch. */
  public interface Terms {
    Map<String, Value> describe(
        ModuleState model, Map<String, Value> inputs, Map<String, Value> labels);
  }

  /** A plan, and the names of its results. */
  public record Planned(GraphPlan plan, List<String> names) {}

  /** Either a plan, or why there is none. */
  private record Outcome(@Nullable Planned planned, String obstacle) {}

  private final ModuleState model;
  private final Graph.Purpose training;
  private final List<ModuleState> modules;
  private final List<ParameterState> parameters;
  private final Workspace workspace = new Workspace();

  /** The one that was used longest ago comes first. */
  private final Map<List<Object>, Outcome> plans = new LinkedHashMap<>(16, 0.75f, true);

  /** Why nothing is planned, or null. */
  private final @Nullable String refusal;

  private @Nullable Outcome lastTrained;

  /**
   * @param refusal why nothing is to be planned, or null
   */
  public Planner(ModuleState model, boolean bf16, @Nullable String refusal) {
    this.model = model;
    training = bf16 ? Graph.Purpose.TRAINING_IN_BF16 : Graph.Purpose.TRAINING;
    modules = List.copyOf(model.modules().values());
    parameters = List.copyOf(model.parameters().values());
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
      lastTrained = new Outcome(null, refusal != null ? refusal : "the program computes the loss");
      return Optional.empty();
    }
    List<Tensor> given = new ArrayList<>(inputs.asMap().values());
    given.addAll(labels.asMap().values());
    List<Object> key = key(inputs, -1);
    key.add(key(labels, -1));
    key.add(alone);
    lastTrained =
        find(
            key,
            () -> {
              Graph graph = new Graph(training);
              Map<String, Value> own = inputsOf(graph, inputs, -1);
              Map<String, Value> truth = inputsOf(graph, labels, -1);
              Map<String, Value> losses = terms.describe(model, own, truth);
              Undescribed.unless(!losses.isEmpty(), "there is no loss");
              return new Planned(
                  GraphPlan.forwardAndBackward(
                      Stream.concat(own.values().stream(), truth.values().stream()).toList(),
                      List.copyOf(losses.values()),
                      alone && losses.size() == 1,
                      workspace),
                  List.copyOf(losses.keySet()));
            });
    Planned planned = lastTrained.planned();
    if (planned != null) {
      Autograd.withoutGradients(() -> run(planned.plan(), given));
    }
    return Optional.ofNullable(planned);
  }

  /**
   * The model's outputs, in the current scope. Empty if it has to run eagerly. Gradients must be
   * off.
   */
  public Optional<Tensors> infer(Tensors inputs) {
    List<Tensor> given = List.copyOf(inputs.asMap().values());
    long rows = given.isEmpty() || given.get(0).dim() == 0 ? 0 : given.get(0).size(0);
    if (refusal != null
        || rows == 0
        || modules.stream().anyMatch(Modes::isTraining)
        || given.stream().anyMatch(each -> each.dim() == 0 || each.size(0) != rows)) {
      return Optional.empty();
    }
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    for (long start = 0; start < rows; start += MOST_ROWS) {
      if (!infer(inputs, start, Math.min(MOST_ROWS, rows - start), outputs)) {
        return Optional.empty();
      }
    }
    return Optional.of(Tensors.of(outputs));
  }

  @Override
  public void close() {
    drop(outcome -> true);
    workspace.close();
  }

  /** Writes these rows of the outputs, which it makes if they are missing. */
  private boolean infer(Tensors inputs, long start, long rows, Map<String, Tensor> outputs) {
    long grain = Math.max(1, Long.highestOneBit(rows) / SIZES_PER_OCTAVE);
    long padded = (rows + grain - 1) / grain * grain;
    Planned planned =
        find(
                key(inputs, padded),
                () -> {
                  Map<String, Value> own =
                      inputsOf(new Graph(Graph.Purpose.INFERENCE), inputs, padded);
                  Map<String, Value> results = ModuleState.applied(model, own);
                  return new Planned(
                      GraphPlan.forward(
                          List.copyOf(own.values()), List.copyOf(results.values()), workspace),
                      List.copyOf(results.keySet()));
                })
            .planned();
    if (planned == null) {
      return false;
    }
    List<Tensor> given = List.copyOf(inputs.asMap().values());
    try (Scope scope = Scope.open()) {
      run(planned.plan(), given.stream().map(each -> rowsOf(each, start, rows)).toList());
      for (int i = 0; i < planned.names().size(); i++) {
        Tensor result = planned.plan().result(i);
        long[] shape = result.shape();
        shape[0] = given.get(0).size(0);
        Tensor whole =
            outputs.computeIfAbsent(
                planned.names().get(i), name -> scope.escape(Tensor.empty(result.dtype(), shape)));
        rowsOf(whole, start, rows).copyFrom(rowsOf(result, 0, rows));
      }
    }
    return true;
  }

  /** Rows that the plan has beyond those given are zeros, which are valid as ids too. */
  private static boolean run(GraphPlan plan, List<Tensor> given) {
    for (int i = 0; i < given.size(); i++) {
      Tensor input = plan.input(i);
      long rows = given.get(i).size(0);
      if (input != null) {
        rowsOf(input.size(0) > rows ? input.fill(0) : input, 0, rows).copyFrom(given.get(i));
      }
    }
    plan.forward();
    return true;
  }

  private static Tensor rowsOf(Tensor whole, long start, long rows) {
    return whole.size(0) == rows ? whole : whole.narrow(0, start, rows);
  }

  private Outcome find(List<Object> key, Supplier<Planned> plan) {
    BitSet switches = new BitSet();
    for (int i = 0; i < modules.size(); i++) {
      switches.set(i, Modes.isTraining(modules.get(i)));
    }
    for (int i = 0; i < parameters.size(); i++) {
      switches.set(modules.size() + i, parameters.get(i).isFrozen());
    }
    key.add(switches);
    key.add(Libtorch.threads());
    Outcome outcome = plans.get(key);
    if (outcome == null || isStale(outcome)) {
      try {
        outcome = new Outcome(plan.get(), "");
      } catch (Undescribed e) {
        outcome = new Outcome(null, String.valueOf(e.getMessage()));
      }
      drop(each -> isStale(each) || isFull());
      plans.put(key, outcome);
    }
    return outcome;
  }

  private boolean isFull() {
    return plans.size() >= LEAST_PLANS
        && plans.values().stream()
                .mapToInt(
                    each ->
                        each.planned() == null ? 1 : 1 + each.planned().plan().compiledKernels())
                .sum()
            > MOST_KERNELS;
  }

  private static boolean isStale(Outcome outcome) {
    return outcome.planned() != null && !outcome.planned().plan().isCurrent();
  }

  private void drop(Predicate<Outcome> which) {
    for (Iterator<Outcome> all = plans.values().iterator(); all.hasNext(); ) {
      Outcome each = all.next();
      if (which.test(each)) {
        all.remove();
        Optional.ofNullable(each.planned()).map(Planned::plan).ifPresent(GraphPlan::close);
      }
    }
  }

  private static List<Object> key(Tensors tensors, long rows) {
    List<Object> key = new ArrayList<>();
    tensors
        .asMap()
        .forEach(
            (name, tensor) ->
                Collections.addAll(
                    key,
                    name,
                    tensor.dtype(),
                    LongBuffer.wrap(shapeOf(tensor, rows)),
                    isPlain(tensor)));
    return key;
  }

  private static Map<String, Value> inputsOf(Graph graph, Tensors tensors, long rows) {
    Map<String, Value> inputs = new LinkedHashMap<>();
    tensors
        .asMap()
        .forEach(
            (name, tensor) -> {
              Undescribed.unless(isPlain(tensor), "an input is sparse, or on a GPU");
              inputs.put(name, graph.input(tensor.dtype(), shapeOf(tensor, rows)));
            });
    return inputs;
  }

  private static boolean isPlain(Tensor tensor) {
    return !tensor.isSparse() && !Gpus.holds(tensor);
  }

  /** With so many rows, unless that is -1. */
  private static long[] shapeOf(Tensor tensor, long rows) {
    long[] shape = tensor.shape();
    if (rows >= 0) {
      shape[0] = rows;
    }
    return shape;
  }
}
