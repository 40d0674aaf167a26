package dev.lockstep.nn;

import static java.util.Objects.requireNonNull;

import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.tensor.internal.ops.Script;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A module that Python's {@code torch.jit.script} made, to train like any other. Its parameters
 * keep their names. Its dropout draws from libtorch's global generator, so runs are not repeatable.
 */
public final class TorchScript extends Module {
  /** Stands for a submodule, so that the names have their dots. */
  private static final class Part extends Module {}

  private final Script hostScript;

  /** The one that is where the weights are. */
  private Script script;

  private int scriptPlace = Gpus.HOST;
  private final List<String> inputs;
  private final Map<String, Module> parts = new HashMap<>();

  /** The tensor that the script now has for each name. */
  private final Map<String, Tensor> given = new HashMap<>();

  private final Map<String, Parameter> weights;
  private final Map<String, Buffer> shared;

  /** This module and its parts by dotted name, each before those within it. */
  private final Map<String, Module> modules;

  /** Submodules that were saved in evaluation mode, and that have no weights and so no part. */
  private final Set<String> neverTraining = new HashSet<>();

  /** Which of the modules the script has in training mode; null until it has been told. */
  private @Nullable Set<String> scriptTrains;

  private TorchScript(Script script, List<String> inputs) {
    hostScript = script;
    this.script = script;
    this.inputs = List.copyOf(inputs);

    try (Scope scope = Scope.open()) {
      Map<Tensor, Parameter> tied = new HashMap<>();
      for (var named : script.parameters().asMap().entrySet()) {
        Parameter parameter =
            tied.computeIfAbsent(
                named.getValue(), first -> Parameter.of(first).frozen(!first.requiresGrad()));
        owner(named.getKey()).parameter(last(named.getKey()), parameter);
      }
      script.buffers().asMap().forEach((name, value) -> owner(name).buffer(last(name), value));
    }
    weights = parameters();
    shared = buffers();
    modules = modules();
    keepSavedModes();
    // Let go of the copies that the file brought.
    prepare(Set.of(), name -> requireNonNull(shared.get(name)).tensor());
  }

  /**
   * Loads a file, which is code: load only what you trust.
   *
   * @param inputs the names of a batch's inputs, in the order that {@code forward} takes them;
   *     empty for the batch's own order
   */
  public static TorchScript load(Path file, List<String> inputs) {
    return new TorchScript(Script.load(file), inputs);
  }

  @Override
  public Tensor forward(Tensor input) {
    return run(List.of(input)).get(0);
  }

  /** A tuple's tensors are named {@code 0}, {@code 1} and so on. */
  @Override
  public Tensors forward(Tensors named) {
    boolean inOrder = inputs.isEmpty() || (inputs.size() == 1 && named.asMap().size() == 1);
    List<Tensor> arguments =
        inOrder ? List.copyOf(named.asMap().values()) : inputs.stream().map(named::get).toList();
    List<Tensor> results = run(arguments);
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    for (Tensor result : results) {
      outputs.put(results.size() == 1 ? OUTPUT : Integer.toString(outputs.size()), result);
    }
    return Tensors.of(outputs);
  }

  /** Writes the module with its present weights, in evaluation mode, for {@code torch.jit.load}. */
  public synchronized void save(Path file) {
    try (Scope scope = Scope.open()) {
      moveScript(Gpus.HOST);
      // A view would bring the whole flat buffer along.
      Map<Parameter, Tensor> copies = new HashMap<>();
      weights.forEach((name, each) -> give(name, copies.computeIfAbsent(each, TorchScript::saved)));
      shared.forEach((name, buffer) -> give(name, onHost(buffer.tensor())));
      setModes(Set.of());
      script.save(file);
    }
  }

  /** True unless the script assigns to an attribute. */
  @Override
  public boolean isThreadSafe() {
    return !hostScript.assignsAttributes();
  }

  @Override
  void freeOwn() {
    script.close();
    hostScript.close();
  }

  private List<Tensor> run(List<Tensor> arguments) {
    // Indices are int64 in Python.
    List<Tensor> typed =
        arguments.stream()
            .map(each -> each.dtype() == DType.INT32 ? each.to(DType.INT64) : each)
            .map(each -> DeviceTensors.send(each, place()))
            .toList();
    long rows = typed.isEmpty() ? 0 : typed.get(0).size(0);
    Set<String> training =
        modules.keySet().stream()
            .filter(name -> requireNonNull(modules.get(name)).isTraining())
            .collect(Collectors.toSet());
    // Batch norm refuses to train on one row.
    if (training.isEmpty()
        || (rows == 1 && shared.keySet().stream().anyMatch(name -> name.endsWith("running_var")))) {
      prepare(Set.of(), name -> requireNonNull(shared.get(name)).tensor());
      return script.forward(typed);
    }
    // The script changes buffers in place, so it gets copies, which are averaged over the workers.
    Map<String, Tensor> copies = new HashMap<>();
    shared.forEach((name, buffer) -> copies.put(name, buffer.tensor().copy()));
    prepare(training, copies::get);
    List<Tensor> results = script.forward(typed);
    shared.forEach((name, buffer) -> average(buffer, requireNonNull(copies.get(name)), rows));
    return results;
  }

  private synchronized void prepare(Set<String> training, Function<String, Tensor> buffers) {
    moveScript(place());
    weights.forEach((name, parameter) -> give(name, parameter.tensor()));
    shared.keySet().forEach(name -> give(name, buffers.apply(name)));
    setModes(training);
  }

  private void moveScript(int place) {
    if (place != scriptPlace) {
      Script moved = place == Gpus.HOST ? hostScript : hostScript.copyTo(place);
      if (scriptPlace != Gpus.HOST) {
        script.close();
      }
      script = moved;
      scriptPlace = place;
      given.clear();
      scriptTrains = null;
    }
  }

  /** Where the weights are. */
  private int place() {
    return weights.values().stream()
        .mapToInt(each -> Gpus.of(each.tensor()))
        .findFirst()
        .orElse(Gpus.HOST);
  }

  private static Tensor saved(Parameter parameter) {
    Tensor copy = onHost(parameter.tensor());
    return parameter.isFrozen() ? copy : copy.requireGrad();
  }

  private static Tensor onHost(Tensor tensor) {
    return DeviceTensors.toHost(tensor.detach()).copy();
  }

  private void give(String name, Tensor value) {
    if (!value.equals(given.put(name, value))) {
      script.set(name, value);
    }
  }

  /** A module that was saved in evaluation mode as a whole says nothing about how it trains. */
  private void keepSavedModes() {
    Set<String> saved = script.inEvaluation();
    if (!saved.contains("")) {
      modules.forEach((name, module) -> module.setTraining(!saved.contains(name)));
      saved.stream().filter(name -> !modules.containsKey(name)).forEach(neverTraining::add);
    }
  }

  private void setModes(Set<String> training) {
    if (!training.equals(scriptTrains)) {
      for (String name : modules.keySet()) {
        String parent = name.substring(0, Math.max(0, name.lastIndexOf('.')));
        if (name.isEmpty() || training.contains(name) != training.contains(parent)) {
          script.setTraining(name, training.contains(name));
        }
      }
      neverTraining.forEach(name -> script.setTraining(name, false));
      scriptTrains = training;
    }
  }

  private static void average(Buffer buffer, Tensor changed, long rows) {
    // On a GPU, looking would cost more than averaging what has not changed.
    if (!Gpus.holds(changed) && Tensor.call("equal", buffer.tensor(), changed).get(0).item() == 1) {
      return;
    }

    Tensor values = changed.detach().to(DType.FLOAT64).reshape(changed.numel());
    Tensor sums =
        Tensor.cat(List.of(values.mul(rows), Kernels.call("new_full", values, 1, rows)), 0);
    BufferUpdates.submit(buffer, sums, totals -> setToMean(buffer.tensor(), totals), false);
  }

  /** The last of the totals is the count. */
  private static void setToMean(Tensor value, Tensor totals) {
    Tensor mean = totals.narrow(0, 0, value.numel()).div(totals.narrow(0, value.numel(), 1));
    value.copyFrom(mean.reshape(value.shape()));
  }

  private Module owner(String name) {
    int dot = name.lastIndexOf('.');
    if (dot < 0) {
      return this;
    }
    String path = name.substring(0, dot);
    Module part = parts.get(path);
    if (part == null) {
      part = owner(path).child(last(path), new Part());
      parts.put(path, part);
    }
    return part;
  }

  private static String last(String name) {
    return name.substring(name.lastIndexOf('.') + 1);
  }
}
