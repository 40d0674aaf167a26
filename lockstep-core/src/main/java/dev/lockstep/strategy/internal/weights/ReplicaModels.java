package dev.lockstep.strategy.internal.weights;

import dev.lockstep.internal.Seeds;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.SharedModules;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** One module per replica, all on the memory of the first. */
public final class ReplicaModels {
  /** For whoever refuses a model that {@link #isSynchronised}. */
  public static final String UNSYNCHRONISE =
      "let each worker normalise with its own rows: in a job, give a picture's column \"batch_norm: per_worker\", or take \"sync\" off the layer";

  private ReplicaModels() {}

  /** Calls the supplier for one replica. Every call starts from the same seed. */
  public static Module make(Supplier<? extends Module> supplier, long seed) {
    return ThreadRandom.withSeed(Seeds.derive(seed, Seeds.Use.WEIGHTS), supplier::get);
  }

  /** Gives a model memory of its own on a GPU, or on the host. */
  public static void copyTo(Module model, int place) {
    UnaryOperator<Tensor> copy =
        tensor ->
            Gpus.of(tensor) == place
                ? tensor.detach().copy()
                : DeviceTensors.move(tensor.detach(), place);
    try (Scope scope = Scope.open()) {
      distinctParameters(model)
          .forEach(parameter -> TensorBinding.bind(parameter, copy.apply(parameter.tensor())));
      model.buffers().values().stream()
          .distinct()
          .forEach(buffer -> TensorBinding.bind(buffer, copy.apply(buffer.tensor())));
    }
  }

  /** Each parameter once, even if it is tied. */
  public static List<Parameter> distinctParameters(Module model) {
    return model.parameters().values().stream().distinct().toList();
  }

  public static List<Buffer> distinctBuffers(Module model) {
    return model.buffers().values().stream().distinct().toList();
  }

  public static boolean isSynchronised(Module model) {
    return model.modules().values().stream()
        .anyMatch(each -> each instanceof BatchNorm norm && norm.isSynchronised());
  }

  /** Each parameter's and buffer's shape and kind, to compare with those of another rank or run. */
  public static Map<String, String> facts(Module model) {
    Map<String, String> facts = new LinkedHashMap<>();
    Map<String, Parameter> parameters = model.parameters();
    for (Map.Entry<String, String> shape : SharedModules.shapes(model).entrySet()) {
      Parameter each = parameters.get(shape.getKey());
      if (each == null) {
        facts.put("buffer " + shape.getKey(), shape.getValue());
      } else {
        String kind = (each.isSparse() ? " sparse" : "") + (each.isFrozen() ? " frozen" : "");
        facts.put("parameter " + shape.getKey(), shape.getValue().strip() + kind);
      }
    }
    for (Map.Entry<String, Module> each : model.modules().entrySet()) {
      Class<?> type = each.getValue().getClass();
      // A user's class may be renamed without changing the model; our own layers may not.
      if (!each.getKey().isEmpty() && type.getPackage().equals(Module.class.getPackage())) {
        boolean synchronised = each.getValue() instanceof BatchNorm norm && norm.isSynchronised();
        facts.put(
            "layer " + each.getKey(), (synchronised ? "synchronised " : "") + type.getSimpleName());
      }
    }
    return facts;
  }
}
