package dev.lockstep.model;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Cleaning;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.model.internal.RankModels;
import dev.lockstep.model.internal.SavedModel;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A trained module with the record of how it was made. Any number of threads may predict. */
public final class Model implements AutoCloseable {
  static {
    RankModels.ACCESS.set(Model::of);
  }

  /** Only the model of a job has one. */
  private final @Nullable RowPredictor rows;

  private final Module module;
  private final ObjectNode description;

  private final int rank;

  private Model(Module module, ObjectNode description, @Nullable RowPredictor rows, int rank) {
    this.rank = rank;
    this.rows = rows;
    this.module = module;
    this.description = description;
    module.setTraining(false);
  }

  /**
   * Takes over a module, and puts it in evaluation mode.
   *
   * @param notes numbers, strings, lists and maps to store in {@code model.json}
   */
  public static Model of(Module module, Map<String, ?> notes) {
    return of(module, notes, 0);
  }

  private static Model of(Module module, Map<String, ?> notes, int rank) {
    ObjectNode description = Json.object();
    description
        .putObject("architecture")
        .put("type", Blueprint.CUSTOM)
        .put("class", module.getClass().getName());
    description.set("notes", Json.MAPPER.valueToTree(new TreeMap<>(notes)));
    return new Model(module, description, null, rank);
  }

  /**
   * Loads the run folder of a job, with its encoders. It runs no code, and so refuses TorchScript.
   */
  public static Model load(Path folder) {
    return load(folder, false);
  }

  /** As {@link #load(Path)}, but a TorchScript module in the folder runs with your rights. */
  public static Model loadTrusted(Path folder) {
    return load(folder, true);
  }

  private static Model load(Path folder, boolean trusted) {
    return SavedModel.read(
        folder,
        saved -> {
          Blueprint blueprint = saved.blueprint(trusted);
          RowPredictor rows =
              new RowPredictor(blueprint, new Cleaning(saved.root().get("job").get("data")));
          return new Model(saved.load(blueprint.factory().get()), saved.description(), rows, 0);
        });
  }

  /** Loads the weights of a saved model into a module that your code builds. */
  public static Model load(Path folder, Supplier<? extends Module> architecture) {
    return SavedModel.read(
        folder, saved -> new Model(saved.load(architecture.get()), saved.description(), null, 0));
  }

  /** The columns that a job's model reads. */
  public List<String> columns() {
    return rows().columns();
  }

  /**
   * Predicts one row of raw values, by column name, with a job's model. A value is a string as in a
   * file, a number, a boolean, a date, a list or array, or null. Other keys are ignored.
   */
  public Prediction predict(Map<String, ?> row) {
    return predict(List.of(row)).get(0);
  }

  /** As {@link #predict(Map)} for each row, but in batches, which is much faster. */
  public List<Prediction> predict(List<? extends Map<String, ?>> rows) {
    return rows().predict(rows, module);
  }

  public Module module() {
    return module;
  }

  /** The output for a batch, in the current scope, for a model with one input and output. */
  public Tensor predict(Tensor input) {
    return predict(Tensors.of(Batch.INPUT, input)).only();
  }

  /** The outputs for a batch, in the current scope. */
  public Tensors predict(Tensors inputs) {
    try (Scope scope = Scope.open()) {
      return Autograd.withoutGradients(() -> module.forward(inputs)).map(scope::escape);
    }
  }

  /**
   * Writes {@code model.safetensors} and {@code model.json}, unless the folder holds a model. Of
   * ranks that trained it together, only rank 0 writes.
   */
  public void save(Path folder) {
    Require.that(
        rank > 0 || !ModelFiles.existIn(folder),
        folder + " already holds a model; choose another folder, or call overwrite()");
    overwrite(folder);
  }

  /**
   * As {@link #save}, but replaces a model that is there. Whatever happens, one of the two loads.
   */
  public void overwrite(Path folder) {
    if (rank > 0) {
      return;
    }
    if (rows != null) {
      rows.blueprint().save(module, description, folder);
    } else {
      ModelFiles.write(folder, module, description, script -> {});
    }
  }

  @Override
  public void close() {
    module.close();
  }

  private RowPredictor rows() {
    if (rows == null) {
      throw new IllegalStateException(
          "only a job's model, from Model.load(folder), knows columns; give this one tensors");
    }
    return rows;
  }
}
