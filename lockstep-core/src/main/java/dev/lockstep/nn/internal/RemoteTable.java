package dev.lockstep.nn.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Hidden;
import dev.lockstep.internal.RowIndex;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A sparse parameter whose rows are elsewhere. The process holds only a window: the rows that the
 * batch at hand looks up. The parameter's tensor is that window, and {@link
 * dev.lockstep.nn.Module#state} leaves it out.
 */
public final class RemoteTable {
  /** What {@link Parameter} installs when its class is loaded. */
  public interface Access {
    RemoteTable detach(Parameter parameter);

    Optional<RemoteTable> of(Parameter parameter);
  }

  /** A module that knows, before it runs, which rows it will look up. */
  public interface User {
    /** Gives each of its own tables once, with ids in any shape. Negative ones are padding. */
    void lookups(Tensors inputs, BiConsumer<Parameter, Tensor> tableAndIds);
  }

  /** A table's first values: normal around 0, from one stream of random numbers. */
  public record Drawing(long rows, long width, long seed, double deviation) {
    /**
     * libtorch draws normals 16 at a time, and draws a ragged end again, so pieces must end where
     * it would.
     */
    private static final int GRAIN = 16;

    private static final int PIECE_FLOATS = 1 << 20;

    /**
     * Gives the rows in order, each piece with its first row and in a scope of its own. They are
     * the whole table's values.
     */
    public void draw(ObjLongConsumer<Tensor> pieces) {
      long most = Math.max(1, PIECE_FLOATS / width / GRAIN) * GRAIN;
      ThreadRandom.withSeed(
          seed,
          () -> {
            for (long first = 0; first < rows; ) {
              long count = rows - first < 2 * most ? rows - first : most;
              try (Scope scope = Scope.open()) {
                pieces.accept(
                    Tensor.empty(DType.FLOAT32, count, width).fillNormal(0, deviation), first);
              }
              first += count;
            }
            return true;
          });
    }
  }

  public static final Hidden<Access> ACCESS = new Hidden<>(Parameter.class);

  private final Drawing drawing;
  private final Consumer<Tensor> bind;
  private RowIndex window = new RowIndex(0);
  private @Nullable Function<long[], Tensor> source;

  /** {@code bind} makes a window the parameter's tensor. */
  public RemoteTable(Drawing drawing, Consumer<Tensor> bind) {
    this.drawing = drawing;
    this.bind = bind;
  }

  /**
   * Makes all tables of a new module remote, before they have taken any memory. Returns the module.
   */
  public static Module detachAll(Module model) {
    model.parameters().values().stream()
        .filter(Parameter::isSparse)
        .forEach(table -> ACCESS.get().detach(table));
    return model;
  }

  public static Optional<RemoteTable> of(Parameter parameter) {
    return ACCESS.get().of(parameter);
  }

  /** A model's remote tables, by name. */
  public static Map<String, RemoteTable> in(Module model) {
    Map<String, RemoteTable> tables = new LinkedHashMap<>();
    model
        .parameters()
        .forEach((name, parameter) -> of(parameter).ifPresent(table -> tables.put(name, table)));
    return tables;
  }

  /**
   * For each remote table of a model, in the order of {@link #in}, the distinct rows that these
   * inputs look up.
   */
  public static List<RowIndex> lookups(Module model, Tensors inputs) {
    Map<RemoteTable, RowIndex> found = new LinkedHashMap<>();
    in(model).values().forEach(table -> found.put(table, new RowIndex(0)));
    try (Scope scope = Scope.open()) {
      for (Module part : model.modules().values()) {
        if (part instanceof User user && !inputs.asMap().isEmpty()) {
          user.lookups(
              inputs,
              (parameter, ids) ->
                  found.put(of(parameter).orElseThrow(), distinct(ids.toLongArray())));
        }
      }
    }
    return List.copyOf(found.values());
  }

  /**
   * Shows each remote table of a model the rows that these inputs look up, as {@link #read} gives
   * them.
   */
  public static void showRowsFor(Module model, Tensors inputs) {
    Iterator<RowIndex> lookups = lookups(model, inputs).iterator();
    for (RemoteTable table : in(model).values()) {
      RowIndex rows = lookups.next();
      table.show(rows, table.read(rows.ids()));
    }
  }

  public Drawing drawing() {
    return drawing;
  }

  /** {@code values} has a row for each of {@code rows}. */
  public void show(RowIndex rows, Tensor values) {
    window = rows;
    // The kernels refuse a table with no rows, even where every bag is empty.
    bind.accept(rows.size() > 0 ? values : Tensor.zeros(1, drawing.width()));
  }

  /** Turns rows of the table into rows of the window. */
  public Tensor places(Tensor ids) {
    long[] places = ids.toLongArray();
    for (int i = 0; i < places.length; i++) {
      places[i] = window.placeOf(places[i]);
    }
    return Tensor.of(places).reshape(ids.shape());
  }

  /** Sets where {@link #read} gets rows. */
  public void readFrom(Function<long[], Tensor> rows) {
    source = rows;
  }

  /** These rows, in the current scope. */
  public Tensor read(long[] ids) {
    return requireNonNull(source).apply(ids);
  }

  private static RowIndex distinct(long[] ids) {
    RowIndex index = new RowIndex(ids.length);
    for (long id : ids) {
      if (id >= 0) {
        index.add(id);
      }
    }
    return index;
  }
}
