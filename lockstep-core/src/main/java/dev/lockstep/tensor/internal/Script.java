package dev.lockstep.tensor.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** A TorchScript file, loaded. It is code. */
public interface Script extends AutoCloseable {
  /** On the host, wherever it was saved from. */
  static Script load(Path file) {
    return Handles.ACCESS.get().script(file);
  }

  /**
   * The parameters by dotted name, in the current scope. A tied one is one tensor under each name.
   */
  Tensors parameters();

  /** The buffers by dotted name, in the current scope. */
  Tensors buffers();

  /** Makes {@code value} itself the parameter or buffer of this name. */
  void set(String name, Tensor value);

  /** Switches the submodule of this dotted name, or with none the whole, and all within it. */
  void setTraining(String name, boolean training);

  /** The dotted names of the modules that are in evaluation mode. */
  Set<String> inEvaluation();

  /** Whether any of its methods assigns to an attribute of a module. */
  boolean assignsAttributes();

  /** Runs {@code forward}, which returns a tensor or a tuple of them. */
  List<Tensor> forward(List<Tensor> arguments);

  /** A new script, whose tensors and whose code's devices are all on that GPU. */
  Script copyTo(int gpu);

  /** Writes a file that {@code torch.jit.load} reads, whole or not at all. */
  void save(Path file);

  @Override
  void close();
}
