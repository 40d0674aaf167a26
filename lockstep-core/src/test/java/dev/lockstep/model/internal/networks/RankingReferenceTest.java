package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.Reference;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Against {@code checks/ranking_twin.py}, from raw rows. */
class RankingReferenceTest {
  @ParameterizedTest
  @ValueSource(strings = {"ranking/wide_deep", "ranking/ensemble", "ranking/mmoe"})
  void aModelWithHistoriesHasItsTwinsOutputsLossAndGradients(String twin) {
    JsonNode description = Reference.numbers(twin);
    Setting root = Setting.root(description, path -> path);
    Architecture architecture = Architectures.read(root.get("architecture"), path -> Path.of(""));
    ModelSpec spec = architecture.fit(ModelSpec.featuresOf(root), ModelSpec.labelsOf(root));
    Target target = new Target(spec.labels(), null, null, architecture.takesPartialLabels());
    try (Scope scope = Scope.open();
        ManualGradients manual = ManualGradients.open(true);
        Module module = spec.factory().get()) {
      module.loadState(Reference.tensors(twin + "/state"));
      Batch rows = ReferenceEnsemble.rows(description, spec, target);
      Tensors outputs = module.forward(rows.inputs(), rows.labels()).tensors();
      Reference.assertClose(outputs, Reference.tensors(twin + "/output"));
      Tensor loss = Tensor.zeros();
      for (Label label : spec.labels()) {
        LossFunction own =
            architecture.loss(label, target.loss(label, ReferenceEnsemble.usualLoss(label)));
        loss =
            loss.add(
                own.apply(outputs.get(label.name()), rows.labels().get(label.name()))
                    .value()
                    .to(DType.FLOAT32));
      }
      Reference.assertClose("loss", loss, Reference.tensor(twin + "/loss"));
      Map<String, Tensor> leaves = new LinkedHashMap<>();
      module.parameters().forEach((name, parameter) -> leaves.put(name, parameter.tensor()));
      Iterator<Optional<Tensor>> gradients =
          Autograd.gradients(loss, Tensor.ones(), List.copyOf(leaves.values()), Autograd.Graph.FREE)
              .iterator();
      Reference.assertClose(
          Tensors.of(leaves).map(leaf -> gradients.next().orElseThrow()),
          Reference.tensors(twin + "/gradient"));
    }
  }
}
