package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The one copy of a model's trainable weights and optimizer state. Dense parameters lie end to end
 * in a flat buffer, which replicas divide evenly whatever the sizes of the layers. Sparse tables
 * stay where they are.
 */
public final class SharedWeights implements AutoCloseable {
  /** In floats: a cache line, and the widest vector. */
  static final int ALIGNMENT = 16;

  /** A dense parameter's place; {@code index} counts the model's distinct parameters. */
  record Slot(int index, Parameter parameter, long offset, long length, boolean byColumns) {
    long paddedEnd() {
      return offset + (length + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }

    /** The slot's elements in the parameter's shape. */
    Tensor shaped(Tensor flat) {
      long[] shape = parameter.shape();
      return byColumns ? flat.reshape(shape[1], shape[0]).transpose(0, 1) : flat.reshape(shape);
    }

    /** The reverse of {@link #shaped}. */
    Tensor flat(Tensor shaped) {
      return (byColumns ? shaped.transpose(0, 1) : shaped).reshape(-1);
    }
  }

  record Table(int index, SparseTable rows) {
    Tensor weights() {
      return rows.weights();
    }
  }

  /** Where a dense parameter lies in the flat buffers. */
  public record Place(int index, long start, long end) {}

  /** The GPU that has them, or the host. */
  final int place;

  final Optimizer optimizer;
  final List<Slot> slots = new ArrayList<>();
  final List<Table> tables = new ArrayList<>();
  final Tensor weights;
  final Tensor gradient;
  final Tensors state;

  /** How often each parameter has been updated. Replica 0 counts, while no other reads. */
  final long[] updates;

  private final boolean[] trainable;

  /** Each distinct parameter's first name. */
  private final List<String> names = new ArrayList<>();

  /** Moves the parameters of {@code model} into the flat buffer. Frozen ones are left out. */
  public SharedWeights(Module model, Optimizer optimizer) {
    this.optimizer = optimizer;
    List<Parameter> parameters = ReplicaModels.distinctParameters(model);
    Require.that(
        parameters.stream().anyMatch(each -> !each.isFrozen()),
        "the model has no parameter to train");
    place = Gpus.inUse() ? Gpus.of(parameters.get(0).tensor()) : Gpus.HOST;
    Set<Parameter> seen = new HashSet<>();
    model
        .parameters()
        .forEach(
            (name, parameter) -> {
              if (seen.add(parameter)) {
                names.add(name);
              }
            });
    updates = new long[parameters.size()];
    trainable = new boolean[parameters.size()];
    long length = 0;
    try (Scope scope = Scope.open()) {
      for (int index = 0; index < parameters.size(); index++) {
        Parameter parameter = parameters.get(index);
        trainable[index] = !parameter.isFrozen();
        if (RemoteTable.of(parameter).isPresent()) {
          continue;
        }
        if (trainable[index] && parameter.isSparse()) {
          tables.add(
              new Table(index, new SparseTable(parameter.tensor().detach(), optimizer, true)));
        } else if (trainable[index]) {
          Tensor value = parameter.tensor();
          Slot slot =
              new Slot(
                  index,
                  parameter,
                  length,
                  value.numel(),
                  value.dim() == 2 && !value.isContiguous());
          slots.add(slot);
          length = slot.paddedEnd();
        }
      }
      weights = DeviceTensors.full(place, 0, length).keep();
      for (Slot slot : slots) {
        Parameter parameter = slot.parameter();
        Tensor view = slot.shaped(weights.narrow(0, slot.offset(), slot.length()));
        TensorBinding.bind(parameter, view.copyFrom(parameter.tensor().detach()));
      }
      gradient = DeviceTensors.full(place, 0, length).keep();
      state = newState(optimizer, place, new long[] {length});
    }
  }

  /** Views in the current scope, named and shaped by parameter: {@code 0.weight.exp_avg}. */
  public Tensors optimizerState() {
    Map<String, Tensor> views = new LinkedHashMap<>();
    for (Slot slot : slots) {
      state
          .asMap()
          .forEach(
              (kind, flat) ->
                  views.put(
                      names.get(slot.index()) + "." + kind,
                      slot.shaped(flat.narrow(0, slot.offset(), slot.length()))));
    }
    for (Table table : tables) {
      table
          .rows()
          .state()
          .asMap()
          .forEach((kind, whole) -> views.put(names.get(table.index()) + "." + kind, whole));
    }
    return Tensors.of(views);
  }

  public Map<String, Long> updateCounts() {
    Map<String, Long> counts = new LinkedHashMap<>();
    IntStream.range(0, updates.length)
        .forEach(index -> counts.put(names.get(index), updates[index]));
    return counts;
  }

  public void setUpdateCount(String parameter, long count) {
    updates[names.indexOf(parameter)] = count;
  }

  public List<Place> places() {
    return slots.stream()
        .map(slot -> new Place(slot.index(), slot.offset(), slot.offset() + slot.length()))
        .toList();
  }

  /** The flat weights, and then each flat state. */
  public List<Tensor> flat() {
    return Stream.concat(Stream.of(weights), state.asMap().values().stream()).toList();
  }

  /** Each distinct parameter's count of updates. It is no copy. */
  public long[] updates() {
    return updates;
  }

  boolean isTrainable(int index) {
    return trainable[index];
  }

  /** Frees the gradient and the optimizer's state. The weights live on in the modules. */
  @Override
  public void close() {
    weights.close();
    gradient.close();
    state.asMap().values().forEach(Tensor::close);
    tables.forEach(table -> table.rows().close());
  }

  public static Tensors newState(Optimizer optimizer, long... shape) {
    return newState(optimizer, Gpus.HOST, shape);
  }

  static Tensors newState(Optimizer optimizer, int place, long[] shape) {
    Map<String, Tensor> state = new TreeMap<>();
    optimizer
        .initialState()
        .forEach((name, value) -> state.put(name, DeviceTensors.full(place, value, shape).keep()));
    return Tensors.of(state);
  }
}
