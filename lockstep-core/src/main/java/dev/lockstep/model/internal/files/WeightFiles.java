package dev.lockstep.model.internal.files;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.LoadReport;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.PartialLoad;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Moves a module's weights and buffers to and from safetensors, remote tables included. */
public final class WeightFiles {
  private WeightFiles() {}

  /**
   * Loads all but a module's remote tables, which then read from {@code stored} while it is open.
   */
  public static void load(StoredTensors stored, Module module) {
    try (Scope scope = Scope.open()) {
      module.state().asMap().forEach(stored::copyInto);
    }
    RemoteTable.in(module).forEach((name, table) -> readFrom(stored, name, table));
  }

  private static void readFrom(StoredTensors stored, String name, RemoteTable table) {
    stored.requireShape(name, table.drawing().rows(), table.drawing().width());
    table.readFrom(ids -> stored.rows(name, ids).to(DType.FLOAT32));
  }

  public static void load(Path file, Module module) {
    if (!RemoteTable.in(module).isEmpty()) {
      try (StoredTensors stored = new StoredTensors(file, 0)) {
        for (String name : stored.names()) {
          boolean known =
              module.parameters().containsKey(name) || module.buffers().containsKey(name);
          Require.that(known, file + ": the model has no " + Spelling.quote(name));
        }
        load(stored, module);
      }
      return;
    }
    withState(
        file,
        state -> {
          module.loadState(state);
          return module;
        });
  }

  /** For a module with no remote tables. */
  public static LoadReport load(Path file, Module module, PartialLoad part) {
    return withState(file, state -> module.loadState(state, part));
  }

  private static <T> T withState(Path file, Function<Tensors, T> load) {
    try (Scope scope = Scope.open()) {
      Tensors state = Safetensors.read(file);
      try {
        return load.apply(state);
      } catch (BadInputException e) {
        throw new BadInputException(file + ": " + e.getMessage(), e);
      }
    }
  }

  static void write(Path file, Module module) throws IOException {
    try (Scope scope = Scope.open();
        FileChannel out =
            FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
      SafetensorsWriter.write(out, weightsOf(module));
    }
  }

  private static Map<String, SafetensorsWriter.Piecewise> weightsOf(Module module) {
    Map<String, SafetensorsWriter.Piecewise> weights = new LinkedHashMap<>();
    Tensors state = module.state();
    Map<String, RemoteTable> tables = RemoteTable.in(module);
    List<String> names = new ArrayList<>(module.parameters().keySet());
    names.addAll(module.buffers().keySet());
    for (String name : names) {
      RemoteTable table = tables.get(name);
      weights.put(
          name,
          table != null
              ? StoredTensors.ofRows(table.drawing().rows(), table.drawing().width(), table::read)
              : SafetensorsWriter.Piecewise.of(state.get(name).dtype(), state.get(name)));
    }
    return weights;
  }
}
