package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.GradientHook;
import dev.lockstep.tensor.internal.GradientMode;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.NativeCalls;
import dev.lockstep.tensor.internal.NativeTensor;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.bytedeco.pytorch.BoolOptional;
import org.bytedeco.pytorch.TensorVector;
import org.bytedeco.pytorch.global.torch;

/** Automatic differentiation. Gradients are returned, never stored on a tensor. */
public final class Autograd {
  /** What becomes of the recorded operations once they have been differentiated. */
  public enum Graph {
    /** They are freed. */
    FREE,
    /** They can be differentiated again. */
    RETAIN,
    /** The gradients can be differentiated too, as a gradient penalty needs. */
    EXTEND
  }

  private Autograd() {}

  /** The gradient of a scalar for each input; empty for an input that it does not depend on. */
  public static List<Optional<Tensor>> gradients(Tensor scalar, List<Tensor> inputs) {
    return gradients(scalar, inputs, Graph.FREE);
  }

  /** The results may be sparse or strided, and may share memory: do not change them in place. */
  public static List<Optional<Tensor>> gradients(Tensor scalar, List<Tensor> inputs, Graph graph) {
    return gradients(scalar, List.of(), inputs, graph);
  }

  /** The gradients of the sum of {@code output} times {@code weights}, which has the same shape. */
  public static List<Optional<Tensor>> gradients(
      Tensor output, Tensor weights, List<Tensor> inputs, Graph graph) {
    return gradients(
        output, List.of(Operands.moved(weights, Gpus.of(output), true)), inputs, graph);
  }

  private static List<Optional<Tensor>> gradients(
      Tensor output, List<Tensor> weights, List<Tensor> inputs, Graph graph) {
    ThreadContext.ManualPass manual = ThreadContext.current().manualPass;
    if (manual != null && graph == Graph.EXTEND) {
      manual.noteExtension();
    }
    if (manual == null || manual.twins().isEmpty()) {
      return onePass(output, weights, inputs, graph);
    }
    var asked = manual.twins().stream().filter(each -> inputs.contains(each.weight())).toList();
    List<NativeTensor> wanted = new ArrayList<>(inputs);
    asked.forEach(each -> wanted.add(each.twin()));
    List<Optional<Tensor>> found = new ArrayList<>(onePass(output, weights, wanted, graph));
    for (int i = 0; i < asked.size(); i++) {
      int weight = inputs.indexOf(asked.get(i).weight());
      found.set(weight, sum(found.get(weight), found.get(inputs.size() + i)));
    }
    return found.subList(0, inputs.size());
  }

  private static Optional<Tensor> sum(Optional<Tensor> first, Optional<Tensor> second) {
    return Stream.concat(first.stream(), second.stream())
        .reduce((a, b) -> a.isSparse() ? b.add(a) : a.add(b));
  }

  private static List<Optional<Tensor>> onePass(
      Tensor output, List<Tensor> weights, List<? extends NativeTensor> inputs, Graph graph) {
    if (inputs.isEmpty() || !output.requiresGrad()) {
      return Collections.nCopies(inputs.size(), Optional.empty());
    }
    try (TensorVector outputs = vector(List.of(output));
        TensorVector leaves = vector(inputs);
        TensorVector seeds = vector(weights);
        BoolOptional retain = new BoolOptional(graph != Graph.FREE);
        TensorVector found =
            NativeCalls.checked(
                () -> torch.grad(outputs, leaves, seeds, retain, graph == Graph.EXTEND, true))) {
      List<Optional<Tensor>> gradients = new ArrayList<>(inputs.size());
      for (int i = 0; i < inputs.size(); i++) {
        var gradient = found.get(i);
        gradients.add(
            gradient.defined() ? Optional.of(Tensor.borrowed(gradient)) : Optional.empty());
      }
      return gradients;
    } finally {
      GradientHook.rethrow();
    }
  }

  /** Runs {@code work} on this thread without recording its operations. */
  public static <T> T withoutGradients(Supplier<T> work) {
    Libtorch.load();
    return GradientMode.off(work);
  }

  private static TensorVector vector(List<? extends NativeTensor> tensors) {
    var handles = new org.bytedeco.pytorch.Tensor[tensors.size()];
    Arrays.setAll(handles, i -> Handles.of(tensors.get(i)));
    return new TensorVector(handles);
  }
}
