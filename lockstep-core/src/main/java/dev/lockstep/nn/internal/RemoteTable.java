package dev.lockstep.nn.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.RowIndex;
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
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A sparse parameter whose rows are elsewhere. The process holds only a window: the rows that the
 * batch at hand looks up. The parameter's tensor is that window, and {@code Module.state} leaves it
 * out.
 */
public final class RemoteTable {

  /** A module that knows, before it runs, which rows it will look up. */
  public interface User {
    /** Gives each of its own tables once, with ids in any shape. Negative ones are padding. */
    void lookups(Tensors inputs, BiConsumer<ParameterState, Tensor> tableAndIds);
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
      ThreadRandom.runWithSeed(seed, () -> drawInOrder(pieces));
    }

    public long pieces() {
      return Math.max(1, rows / rowsOfPiece());
    }

    /**
     * The first one seeds this thread, which must then draw the others in order, and nothing else.
     */
    public Tensor piece(long index) {
      if (index == 0) {
        ThreadRandom.seed(seed);
      }
      long count = index < pieces() - 1 ? rowsOfPiece() : rows - index * rowsOfPiece();
      return Tensor.empty(DType.FLOAT32, count, width).fillNormal(0, deviation);
    }

    private void drawInOrder(ObjLongConsumer<Tensor> pieces) {
      for (long index = 0; index < pieces(); index++) {
        try (Scope scope = Scope.open()) {
          pieces.accept(piece(index), index * rowsOfPiece());
        }
      }
    }

    private long rowsOfPiece() {
      return Math.max(1, PIECE_FLOATS / width / GRAIN) * GRAIN;
    }
  }

  private final Drawing drawing;
  private final ParameterState parameter;
  private RowIndex window = new RowIndex(0);
  private @Nullable Function<long[], Tensor> source;

  private RemoteTable(ParameterState parameter) {
    Require.that(
        !Double.isNaN(parameter.deviation),
        "only a table that starts from normal values can be kept on servers");
    this.parameter = parameter;
    drawing =
        new Drawing(parameter.shape[0], parameter.shape[1], parameter.seed, parameter.deviation);
  }

  /**
   * Makes all tables of a new module remote, before they have taken any memory. Returns the module.
   */
  public static <M extends ModuleState> M detachAll(M model) {
    for (ParameterState table : model.parameters().values()) {
      if (table.isSparse()) {
        table.remote = new RemoteTable(table);
        try (Scope scope = Scope.open()) {
          table.bind(Tensor.zeros(1, table.shape[1]));
        }
      }
    }
    return model;
  }

  public static Optional<RemoteTable> of(ParameterState parameter) {
    return Optional.ofNullable(parameter.remote);
  }

  /** A model's remote tables, by name. */
  public static Map<String, RemoteTable> in(ModuleState model) {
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
  public static List<RowIndex> lookups(ModuleState model, Tensors inputs) {
    Map<RemoteTable, RowIndex> found = new LinkedHashMap<>();
    in(model).values().forEach(table -> found.put(table, new RowIndex(0)));
    try (Scope scope = Scope.open()) {
      for (ModuleState part : model.modules().values()) {
        if (part instanceof User user && !inputs.asMap().isEmpty()) {
          user.lookups(
              inputs,
              (table, ids) -> found.put(of(table).orElseThrow(), distinct(ids.toLongArray())));
        }
      }
    }
    return List.copyOf(found.values());
  }

  /**
   * Shows each remote table of a model the rows that these inputs look up, as {@link #read} gives
   * them.
   */
  public static void showRowsFor(ModuleState model, Tensors inputs) {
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
    parameter.bind(rows.size() > 0 ? values : Tensor.zeros(1, drawing.width()));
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
