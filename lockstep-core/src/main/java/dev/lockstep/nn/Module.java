package dev.lockstep.nn;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.ModuleState;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * A layer or a model. Register its parts in the constructor, and override one {@code forward}: for
 * one input and output, for several, or for a model that sees the labels.
 *
 * <pre>{@code
 * final class Residual extends Module {
 *   private final Linear inner = child("inner", new Linear(64, 64));
 *
 *   public Tensor forward(Tensor x) {
 *     return x.add(inner.forward(x).relu());
 *   }
 * }
 * }</pre>
 *
 * <p>Each replica and each prediction has an instance to itself, so a module need not be
 * thread-safe.
 */
@SuppressWarnings("JavaLangClash") // The field's word for it; an import takes precedence.
public abstract class Module extends ModuleState implements AutoCloseable {
  /** The name of a model's output when it has only one. */
  public static final String OUTPUT = ONLY_OUTPUT;

  private final Map<String, Parameter> parameters = new LinkedHashMap<>();
  private final Map<String, Buffer> buffers = new LinkedHashMap<>();
  private final Map<String, Module> children = new LinkedHashMap<>();

  protected Module() {}

  public Tensor forward(Tensor input) {
    throw new UnsupportedOperationException(
        getClass().getName() + " does not override forward(Tensor)");
  }

  /** What prediction calls. By default, the only input goes to {@link #forward(Tensor)}. */
  public Tensors forward(Tensors inputs) {
    if (inputs.asMap().size() != 1) {
      throw new BadInputException(
          getClass().getName()
              + " got the inputs "
              + inputs.asMap().keySet()
              + "; override forward(Tensors) to take several");
    }
    return Tensors.of(OUTPUT, forward(inputs.only()));
  }

  /** What training and evaluation call. By default, the labels are ignored. */
  public Output forward(Tensors inputs, Tensors labels) {
    return Output.of(forward(inputs));
  }

  protected final Parameter parameter(String name, Parameter parameter) {
    parameters.put(unused(name), parameter);
    return parameter;
  }

  /** Registers a buffer that starts as a copy of {@code initial}. */
  protected final Buffer buffer(String name, Tensor initial) {
    Buffer buffer = new Buffer(initial);
    buffers.put(unused(name), buffer);
    return buffer;
  }

  protected final <M extends Module> M child(String name, M module) {
    children.put(unused(name), module);
    return module;
  }

  /** All parameters by dotted name. A tied one is listed under each of its names. */
  @Override
  public final Map<String, Parameter> parameters() {
    Map<String, Parameter> all = new LinkedHashMap<>();
    visit(
        "",
        (prefix, module) ->
            module.parameters.forEach((name, each) -> all.put(prefix + name, each)));
    return all;
  }

  /** All buffers by dotted name. */
  @Override
  public final Map<String, Buffer> buffers() {
    Map<String, Buffer> all = new LinkedHashMap<>();
    visit(
        "",
        (prefix, module) -> module.buffers.forEach((name, each) -> all.put(prefix + name, each)));
    return all;
  }

  /** This module, under the empty name, and all within it by dotted name. */
  @Override
  public final Map<String, Module> modules() {
    Map<String, Module> all = new LinkedHashMap<>();
    visit(
        "",
        (prefix, module) -> all.put(prefix.substring(0, Math.max(0, prefix.length() - 1)), module));
    return all;
  }

  /** Views of all parameters and buffers, in the current scope: PyTorch's {@code state_dict}. */
  public final Tensors state() {
    Map<String, Tensor> state = new LinkedHashMap<>();
    for (var named : parameters().entrySet()) {
      if (!named.getValue().isRemote()) {
        state.put(named.getKey(), named.getValue().tensor().detach());
      }
    }
    buffers().forEach((name, buffer) -> state.put(name, buffer.tensor().detach()));
    return Tensors.of(state);
  }

  /** Copies a state in. Unless all names and shapes match, it throws and changes nothing. */
  public final void loadState(Tensors state) {
    load(state, PartialLoad.allThatFit(), true);
  }

  /**
   * Copies in the part of a state that fits, like PyTorch's {@code strict=False}, but also passes
   * over tensors of another shape. If none fits, it throws.
   */
  public final LoadReport loadState(Tensors state, PartialLoad part) {
    return load(state, part, false);
  }

  private LoadReport load(Tensors state, PartialLoad part, boolean strict) {
    try (Scope scope = Scope.open()) {
      Tensors own = state();
      LoadReport report = part.plan(shapes(state), shapes(own), parameters());
      Require.that(
          !strict || report.differences().isEmpty(),
          "the weights do not fit the model: "
              + Spelling.list(report.differences())
              + ". To load only those that do, give loadState or initialWeights a PartialLoad.");
      report.loaded().forEach((name, source) -> own.get(name).copyFrom(state.get(source).detach()));
      return report;
    }
  }

  private static Map<String, long[]> shapes(Tensors tensors) {
    Map<String, long[]> shapes = new LinkedHashMap<>();
    tensors.asMap().forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    return shapes;
  }

  /**
   * Switches this module and all within it between training and evaluation, which dropout and batch
   * norm tell apart. A trainer keeps the modes that you set.
   */
  public final void setTraining(boolean training) {
    Modes.setTraining(this, training);
    children.values().forEach(child -> child.setTraining(training));
  }

  public final boolean isTraining() {
    return Modes.isTraining(this);
  }

  /**
   * Whether several threads may be in this module's own {@code forward} at once, in evaluation
   * mode. If all modules of a model say so, its predictions share one instance. By default only
   * Lockstep's do.
   */
  public boolean isThreadSafe() {
    return getClass().getName().startsWith("dev.lockstep.")
        && getClass().getProtectionDomain().equals(Module.class.getProtectionDomain());
  }

  /** Freezes or thaws every parameter. Running statistics keep moving, as in PyTorch. */
  public final void setFrozen(boolean frozen) {
    parameters().values().forEach(parameter -> parameter.frozen(frozen));
  }

  /** Frees the parameters and buffers. Memory that another module shares stays. */
  @Override
  public final void close() {
    parameters().values().forEach(Parameter::free);
    buffers().values().forEach(buffer -> buffer.tensor().close());
    visit("", (prefix, module) -> module.freeOwn());
  }

  /** Frees native memory that is neither a parameter nor a buffer. */
  void freeOwn() {}

  private void visit(String prefix, BiConsumer<String, Module> visitor) {
    visitor.accept(prefix, this);
    children.forEach((name, child) -> child.visit(prefix + name + ".", visitor));
  }

  private String unused(String name) {
    Require.that(
        !name.isEmpty() && !name.contains("."),
        "\"" + name + "\" cannot name a part of a module: it is empty or has a dot");
    Require.that(
        !parameters.containsKey(name) && !buffers.containsKey(name) && !children.containsKey(name),
        getClass().getName() + " already has a part named \"" + name + "\"");
    return name;
  }
}
