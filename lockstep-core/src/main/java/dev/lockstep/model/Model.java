package dev.lockstep.model;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** A trained module with the record of how it was made. Any number of threads may predict. */
public final class Model implements AutoCloseable {
  private final Module module;
  private final ObjectNode description;

  private Model(Module module, ObjectNode description) {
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
    ObjectNode description = Json.object();
    description
        .putObject("architecture")
        .put("type", "custom")
        .put("class", module.getClass().getName());
    description.set("notes", Json.MAPPER.valueToTree(new TreeMap<>(notes)));
    return new Model(module, description);
  }

  /** Loads the run folder of a job. */
  public static Model load(Path folder) {
    ObjectNode description = ModelFiles.readDescription(folder);
    return load(
        folder,
        description,
        Blueprint.fromJson(description, folder.resolve(ModelFiles.DESCRIPTION)).factory().get());
  }

  /** Loads the weights of a saved model into a module that your code builds. */
  public static Model load(Path folder, Supplier<? extends Module> architecture) {
    return load(folder, ModelFiles.readDescription(folder), architecture.get());
  }

  private static Model load(Path folder, ObjectNode description, Module module) {
    try {
      ModelFiles.loadWeights(folder.resolve(ModelFiles.WEIGHTS), module);
    } catch (RuntimeException e) {
      module.close();
      throw e;
    }
    return new Model(module, description);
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

  /** Writes {@code model.safetensors} and {@code model.json}, unless the folder holds a model. */
  public void save(Path folder) {
    Require.that(
        !ModelFiles.existIn(folder),
        folder + " already holds a model; choose another folder, or call overwrite()");
    overwrite(folder);
  }

  /** As {@link #save}, but replaces a model that is there. */
  public void overwrite(Path folder) {
    ModelFiles.write(folder, module, description);
  }

  @Override
  public void close() {
    module.close();
  }
}
