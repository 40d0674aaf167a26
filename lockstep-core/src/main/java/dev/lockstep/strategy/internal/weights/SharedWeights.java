package dev.lockstep.strategy.internal.weights;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A model whose trainable parameters are views of a {@link WeightStore}. Replicas divide its flat
 * buffer evenly, whatever the sizes of the layers.
 */
public final class SharedWeights implements AutoCloseable {
  /** In floats: a cache line, and the widest vector. */
  public static final int ALIGNMENT = 16;

  /** A dense parameter's place; {@code index} counts the model's distinct parameters. */
  public record Slot(int index, Parameter parameter, long offset, long length, boolean byColumns) {
    public long paddedEnd() {
      return offset + (length + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }

    /** The slot's part of a flat buffer, in the parameter's shape. */
    public Tensor in(Tensor flat) {
      long[] shape = parameter.shape();
      Tensor own = flat.narrow(0, offset, length);
      return byColumns ? own.reshape(shape[1], shape[0]).transpose(0, 1) : own.reshape(shape);
    }

    /** A tensor of the parameter's shape, with its elements in the slot's order. */
    public Tensor flat(Tensor shaped) {
      return (byColumns ? shaped.transpose(0, 1) : shaped).reshape(-1);
    }
  }

  /** The GPU that has them, or the host. */
  public final int place;

  public final List<Slot> slots = new ArrayList<>();
  public final WeightStore store;

  private final BitSet trainable = new BitSet();

  /** Each distinct parameter's first name. */
  private final List<String> names;

  /** Moves the parameters of {@code model} into the store. Frozen ones are left out. */
  public SharedWeights(Module model, UpdateRule rule) {
    this(model, rule, slots -> Optional.empty());
  }

  /** {@code divide} says how ranks share the state of these slots, if they do. */
  public SharedWeights(
      Module model, UpdateRule rule, Function<List<Slot>, Optional<StateShares>> divide) {
    Map<Parameter, String> distinct = new LinkedHashMap<>();
    model.parameters().forEach((name, parameter) -> distinct.putIfAbsent(parameter, name));
    names = List.copyOf(distinct.values());
    List<Parameter> parameters = List.copyOf(distinct.keySet());
    IntStream.range(0, parameters.size())
        .forEach(index -> trainable.set(index, !parameters.get(index).isFrozen()));
    Require.that(!trainable.isEmpty(), "the model has no parameter to train");
    place = Gpus.inUse() ? Gpus.of(parameters.get(0).tensor()) : Gpus.HOST;
    List<WeightStore.Span> spans = new ArrayList<>();
    long length = 0;
    for (int index :
        trainable.stream().filter(each -> !parameters.get(each).isSparse()).toArray()) {
      Tensor value = parameters.get(index).tensor();
      boolean byColumns = value.dim() == 2 && !value.isContiguous();
      Slot slot = new Slot(index, parameters.get(index), length, value.numel(), byColumns);
      spans.add(new WeightStore.Span(index, length, length + value.numel()));
      slots.add(slot);
      length = slot.paddedEnd();
    }
    try (Scope scope = Scope.open()) {

      store = new WeightStore(rule, spans, place, length, divide.apply(slots).orElse(null));
      for (Slot slot : slots) {
        TensorBinding.bind(
            slot.parameter(), slot.in(store.weights).copyFrom(slot.parameter().tensor().detach()));
      }
      for (int index : trainable.stream().toArray()) {
        Parameter parameter = parameters.get(index);
        if (parameter.isSparse() && RemoteTable.of(parameter).isEmpty()) {
          store.addTable(index, parameter.tensor().detach());
        }
      }
    }
  }

  /**
   * Neighbouring slots that cross the network together. They go from the last parameters to the
   * first, which is roughly the order in which backward ends.
   */
  public static List<List<Slot>> inBuckets(List<Slot> slots, long leastBytes) {
    List<List<Slot>> buckets = new ArrayList<>();
    int end = slots.size();
    for (int first = end - 1; first >= 0; first--) {
      long length = slots.get(end - 1).paddedEnd() - slots.get(first).offset();
      if (first == 0 || length * Float.BYTES >= leastBytes) {
        buckets.add(slots.subList(first, end));
        end = first;
      }
    }
    return buckets;
  }

  /** What a checkpoint calls one kind of a parameter's state. */
  public String nameOf(Slot slot, String kind) {
    return names.get(slot.index()) + "." + kind;
  }

  /**
   * Views in the current scope, named and shaped by parameter: {@code 0.weight.exp_avg}. They leave
   * out a {@link ShardedState}.
   */
  public Tensors optimizerState() {
    Map<String, Tensor> views = new LinkedHashMap<>();
    if (store.shares == null) {
      for (Slot slot : slots) {
        store.state.asMap().forEach((kind, flat) -> views.put(nameOf(slot, kind), slot.in(flat)));
      }
    }
    for (Map.Entry<Integer, SparseTable> table : store.tables.entrySet()) {
      String name = names.get(table.getKey());
      table.getValue().state().asMap().forEach((kind, all) -> views.put(name + "." + kind, all));
    }
    return Tensors.of(views);
  }

  public Map<String, Long> updateCounts() {
    Map<String, Long> counts = new LinkedHashMap<>();
    IntStream.range(0, names.size())
        .forEach(index -> counts.put(names.get(index), store.updates[index]));
    return counts;
  }

  public void setUpdateCount(String parameter, long count) {
    store.updates[names.indexOf(parameter)] = count;
  }

  /** For a parameter that is about to get a gradient. */
  public void requireTrainable(int index) {
    Require.that(
        trainable.get(index),
        "a parameter that was frozen at the start has no optimizer state, and cannot be thawed. Freeze it once training has started instead.");
  }

  @Override
  public void close() {
    store.close();
  }
}
