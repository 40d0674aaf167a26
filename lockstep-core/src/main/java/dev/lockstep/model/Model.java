package dev.lockstep.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.Batch;
import dev.lockstep.graph.internal.onnx.OnnxFile;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.export.OnnxExport;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.CustomArchitecture;
import dev.lockstep.model.internal.networks.ModulePool;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A trained module with the record of how it was made. Any number of threads may predict: where the
 * module is not {@linkplain Module#isThreadSafe thread-safe}, each call has one to itself, which
 * the supplier builds on the same weights.
 */
public final class Model implements AutoCloseable {

  /** Only the model of a job has one. */
  private final @Nullable LoadedModel job;

  private final ModulePool modules;
  private final ObjectNode description;

  private final int rank;

  private Model(ModulePool modules, ObjectNode description, @Nullable LoadedModel job, int rank) {
    this.rank = rank;
    this.job = job;
    this.modules = modules;
    this.description = description;
    new Modes(module()).suspendTraining();
  }

  /**
   * Takes over a module, and puts it in evaluation mode. With no supplier of more, predictions take
   * turns unless it is thread-safe.
   *
   * @param notes numbers, strings, lists and maps to store in {@code model.json}
   */
  public static Model of(Module module, Map<String, ?> notes) {
    return new Model(new ModulePool(module, null), custom(module, notes), null, 0);
  }

  /**
   * As {@link #of(Module, Map)}, for a module that every rank of a job has.
   *
   * @param more builds the same module anew, for predictions that run at once
   * @param rank this process's; only the model of rank 0 is ever written
   */
  public static Model of(
      Module module, Supplier<? extends Module> more, Map<String, ?> notes, int rank) {
    return new Model(new ModulePool(module, more), custom(module, notes), null, rank);
  }

  private static ObjectNode custom(Module module, Map<String, ?> notes) {
    ObjectNode description = Json.object();
    description.set("architecture", CustomArchitecture.describe(module));
    return noting(description, notes);
  }

  private static ObjectNode noting(ObjectNode description, Map<String, ?> notes) {
    return description.set("notes", Json.MAPPER.valueToTree(new TreeMap<>(notes)));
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
    return SavedModel.read(folder, saved -> ofJob(saved, trusted));
  }

  private static Model ofJob(SavedModel saved, boolean trusted) {
    LoadedModel job = new LoadedModel(saved, saved.spec(trusted));
    return new Model(job.modules, saved.description(), job, 0);
  }

  /** Loads the weights of a saved model into a module that your code builds. */
  public static Model load(Path folder, Supplier<? extends Module> architecture) {
    Supplier<? extends Module> twins = ThreadRandom.replaying(architecture);
    return SavedModel.read(
        folder,
        saved -> {
          ModulePool modules = new ModulePool(saved.load(architecture.get()), twins);
          return new Model(modules, saved.description(), null, 0);
        });
  }

  /** The columns that a job's model reads. */
  public List<String> columns() {
    return job().spec.features().names();
  }

  /**
   * For a job's model of one binary label, the {@link Prediction#probability} above which the
   * positive class is predicted: 0.5, unless the job had a {@code threshold}.
   */
  public double threshold() {
    List<String> labels = job().spec.labelNames();
    if (labels.size() > 1) {
      throw new IllegalStateException(
          "the model has the labels " + labels + "; choose one with threshold(column)");
    }
    return threshold(labels.get(0));
  }

  /** As {@link #threshold()}, for one of several labels. */
  public double threshold(String column) {
    Label label = job().spec.labels().get(Prediction.indexOf(column, job().spec.labelNames()));
    if (label.task() != Task.BINARY) {
      throw new IllegalStateException("a " + label.task() + " task has no threshold");
    }
    return ((ClassLabel) label).effectiveThreshold();
  }

  /**
   * Predicts one row of raw values, by column name, with a job's model. A value is a string as in a
   * file, a number, a boolean, a date, a list or array, or null. A picture is its file's {@code
   * byte[]} or its {@link Path}. Other keys are ignored.
   */
  public Prediction predict(Map<String, ?> row) {
    return predict(List.of(row)).get(0);
  }

  /** As {@link #predict(Map)} for each row, but in batches, which is much faster. */
  public List<Prediction> predict(List<? extends Map<String, ?>> rows) {
    return modules.borrowing(forward -> new RowPredictor(job(), 0).predict(rows, forward));
  }

  /**
   * As {@link #predict(Map)}, with so many {@linkplain Prediction#reasons reasons}. It takes the
   * row through the model at least once more for each column.
   */
  public Prediction explain(Map<String, ?> row, int reasons) {
    return explain(List.of(row), reasons).get(0);
  }

  /** As {@link #explain(Map, int)} for each row. */
  public List<Prediction> explain(List<? extends Map<String, ?>> rows, int reasons) {
    Require.positive("reasons", reasons);
    return modules.borrowing(forward -> new RowPredictor(job(), reasons).predict(rows, forward));
  }

  /** The same module with other notes. Closing either model closes both. */
  public Model withNotes(Map<String, ?> notes) {
    return new Model(modules, noting(description.deepCopy(), notes), job, rank);
  }

  /**
   * The names of the classes that the outputs stand for, if the {@code Dataset} named them: the
   * note {@code classes}.
   */
  public List<String> classes() {
    return description.path("notes").path("classes").valueStream().map(JsonNode::asText).toList();
  }

  /** Predictions follow changes to its weights, buffers and modes, but not to its other fields. */
  public Module module() {
    return modules.module();
  }

  /** The output for a batch, in the current scope, for a model with one input and output. */
  public Tensor predict(Tensor input) {
    return predict(Tensors.of(Batch.INPUT, input)).only();
  }

  /** The outputs for a batch, in the current scope. */
  public Tensors predict(Tensors inputs) {
    return modules.predict(inputs);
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
    if (rank == 0) {
      ModelFiles.write(folder, module(), description, job == null ? null : job.spec);
    }
  }

  /**
   * Writes a job's model as one ONNX file, which takes each column's raw values and gives the
   * columns of {@code lockstep predict}. The file appears whole or not at all, and replaces only
   * one whose name ends in {@code .onnx}.
   *
   * @return what to feed to each input, by its name
   */
  public Map<String, String> export(Path file) {
    return export(file, false);
  }

  /** As {@link #export(Path)}, with a further output for each class if so asked. */
  public Map<String, String> export(Path file, boolean allProbabilities) {
    LoadedModel own = job();
    return export(file, () -> OnnxExport.ofJob(own.spec, own.cleaning, module(), allProbabilities));
  }

  /**
   * Writes what {@link #predict(Tensor)} computes as an ONNX file, for a module of built-in layers.
   * Its {@code input} is like the example, but has any number of rows.
   */
  public void export(Path file, Tensor example) {
    // Only the module's own code words the error for an input that does not fit.
    try (Scope scope = Scope.open()) {
      predict(example);
    }
    export(file, () -> OnnxExport.ofTensors(module(), example));
  }

  private Map<String, String> export(Path file, Supplier<OnnxGraph> translation) {
    return modules.borrowing(
        unused -> {
          OnnxGraph graph = translation.get();
          OnnxFile.write(graph, file);
          Map<String, String> inputs = new LinkedHashMap<>();
          graph
              .inputs()
              .forEach(port -> inputs.put(port.name(), port.signature() + ": " + port.meaning()));
          return inputs;
        });
  }

  /** Predictions that are under way finish first. Later ones throw. */
  @Override
  public void close() {
    modules.close();
  }

  private LoadedModel job() {
    if (job == null) {
      throw new IllegalStateException(
          "only a job's model, from Model.load(folder), knows columns; give this one tensors");
    }
    return job;
  }
}
