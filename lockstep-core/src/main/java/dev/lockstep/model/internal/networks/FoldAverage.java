package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The models of a cross-validation's folds as one, whose answer is the mean of theirs. */
public final class FoldAverage extends Module {
  /** The key of a {@code model.json} that says how many folds its model averages. */
  public static final String KEY = "folds";

  public static final int MOST_FOLDS = 50;

  private final ModelSpec spec;
  private final List<Module> models = new ArrayList<>();

  /** {@code spec} is that of one fold's model. */
  public FoldAverage(ModelSpec spec, int folds) {
    this.spec = spec;
    for (int fold = 1; fold <= folds; fold++) {
      models.add(child("fold_" + fold, spec.factory().get()));
    }
  }

  /** {@code spec} as it is, unless this {@code model.json} says that it averages several. */
  public static ModelSpec over(ModelSpec spec, Setting root) {
    if (!root.has(KEY)) {
      return spec;
    }
    int folds = root.get(KEY).atMost(MOST_FOLDS).count(2);
    return new ModelSpec(
        spec.architecture(),
        spec.features(),
        spec.labels(),
        spec.outputs(),
        () -> new FoldAverage(spec, folds));
  }

  /** In the order of the folds. */
  public List<Module> models() {
    return List.copyOf(models);
  }

  @Override
  public Tensors forward(Tensors inputs) {
    List<Tensors> outputs = models.stream().map(model -> model.forward(inputs)).toList();
    Map<String, Tensor> averages = new LinkedHashMap<>();
    for (Label label : spec.labels()) {
      List<Tensor> own = outputs.stream().map(each -> spec.pick(each, label)).toList();
      Tensor stacked =
          Tensor.stack(own, 0).reshape(own.size(), own.get(0).size(0), spec.outputs(label));
      averages.put(spec.labels().size() == 1 ? OUTPUT : label.name(), label.average(stacked));
    }
    return Tensors.of(averages);
  }

  @Override
  protected Map<String, Value> describeNamed(Map<String, Value> inputs) {
    List<Map<String, Value>> outputs =
        models.stream().map(model -> applied(model, inputs)).toList();
    Map<String, Value> averages = new LinkedHashMap<>();
    for (Label label : spec.labels()) {
      String name = spec.labels().size() == 1 ? OUTPUT : label.name();
      List<Value> own =
          outputs.stream()
              .map(each -> Value.named(each, name).reshape(1, -1, spec.outputs(label)))
              .toList();
      averages.put(name, label.average(Value.cat(own, 0)));
    }
    return averages;
  }
}
