package dev.lockstep.model.internal.networks;

import dev.lockstep.Reference;
import dev.lockstep.data.Batch;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EnsembleReferenceTest {
  @Test
  void itsLossIsTheMeanOfTheMembersAndHasTheTwinsGradients() {
    ReferenceEnsemble ensemble = new ReferenceEnsemble(0);
    try (Scope scope = Scope.open();
        ManualGradients manual = ManualGradients.open(true);
        Module module = ensemble.spec.factory().get()) {
      module.loadState(Reference.tensors("ensemble/state"));
      Batch rows = ensemble.rows();
      Tensors outputs = module.forward(rows.inputs(), rows.labels()).tensors();
      Tensor loss = Tensor.zeros();
      for (Label label : ensemble.spec.labels()) {
        String name = label.name();
        loss =
            loss.add(
                ensemble.loss(label).apply(outputs.get(name), rows.labels().get(name)).value());
      }
      Reference.assertClose("loss", loss, Reference.tensor("ensemble/loss"));

      Map<String, Tensor> leaves = new LinkedHashMap<>();
      module.parameters().forEach((name, parameter) -> leaves.put(name, parameter.tensor()));
      Iterator<Optional<Tensor>> gradients =
          Autograd.gradients(loss, Tensor.ones(), List.copyOf(leaves.values()), Autograd.Graph.FREE)
              .iterator();
      Reference.assertClose(
          Tensors.of(leaves).map(leaf -> gradients.next().orElseThrow()),
          Reference.tensors("ensemble/gradient"));
    }
  }

  @Test
  void itsAnswerIsTheMeanOfTheMembersWithNothingDropped() {
    ReferenceEnsemble ensemble = new ReferenceEnsemble(0.5);
    try (Scope scope = Scope.open();
        Module module = ensemble.spec.factory().get()) {
      module.loadState(Reference.tensors("ensemble/state"));
      module.setTraining(false);
      Tensors outputs = module.forward(ensemble.rows().inputs());
      for (Label label : ensemble.spec.labels()) {
        Reference.assertClose(
            label.name(),
            label.answers(outputs.get(label.name())),
            Reference.tensor("ensemble/answers/" + label.name()));
      }
    }
  }
}
