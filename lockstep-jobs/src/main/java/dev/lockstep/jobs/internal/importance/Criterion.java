package dev.lockstep.jobs.internal.importance;

import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Loss;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** What rises when a model loses a column that it relies on. */
public interface Criterion {
  /** Of a batch, given also the outputs that it had with no column shuffled. */
  List<Loss.Term> terms(Tensors outputs, Tensors unshuffled, Tensors labels);

  /** The heads whose metrics are to be followed as well. */
  default List<Head> heads() {
    return List.of();
  }

  /** The job's loss. */
  static Criterion loss(ModelSpec spec, List<Head> heads) {
    return new Criterion() {
      @Override
      public List<Loss.Term> terms(Tensors outputs, Tensors unshuffled, Tensors labels) {
        List<Loss.Term> terms = new ArrayList<>();
        for (Head head : heads) {
          Tensor output = spec.pick(outputs, head.label());
          terms.addAll(head.loss().apply(output, spec.pick(labels, head.label())).terms());
        }
        return terms;
      }

      @Override
      public List<Head> heads() {
        return heads;
      }
    };
  }

  /**
   * How far the answers move, which needs no labels: the probability that goes to other classes, or
   * the distance of a number. Among several labels, a number counts in standard deviations.
   */
  static Criterion movement(ModelSpec spec) {
    return (outputs, unshuffled, labels) -> {
      List<Loss.Term> terms = new ArrayList<>();
      for (Label label : spec.labels()) {
        boolean classes = label.task().hasClasses();
        UnaryOperator<Tensor> answers =
            classes || spec.labels().size() == 1 ? label::answers : UnaryOperator.identity();
        long rows = spec.pick(outputs, label).size(0);
        Tensor now = answers.apply(spec.pick(outputs, label).reshape(rows, -1));
        Tensor before = answers.apply(spec.pick(unshuffled, label).reshape(rows, -1));
        Tensor distance = now.sub(before).abs().sum().div(classes ? 2 : 1);
        terms.add(new Loss.Term(label.name(), distance, (double) rows));
      }
      return terms;
    };
  }
}
