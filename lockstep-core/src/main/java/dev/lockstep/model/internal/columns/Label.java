package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/** Turns raw labels into what the loss takes. Fitted on training rows, and then immutable. */
public sealed interface Label permits ClassLabel, NumberLabel {
  String name();

  Task task();

  DType type();

  /** How many outputs a ready-made model needs. */
  int outputs();

  /** No row is missing. */
  void encode(Values values, ColumnOutput out);

  /** In the order of their numbers; none for a regression. */
  default List<String> classes() {
    return List.of();
  }

  /** The output of the best model that ignores its inputs. */
  double[] constantOutput(int outputs);

  /**
   * For each row of a model's output, the probability of each class, or the number in its units.
   */
  default List<double[]> answers(Tensor output) {
    Tensor rows = output.reshape(output.size(0), -1).to(DType.FLOAT64);
    if (this instanceof NumberLabel number) {
      rows = number.inUnits(rows);
    } else {
      rows = (rows.size(1) == 1 ? Tensor.cat(List.of(rows.zerosLike(), rows), 1) : rows).softmax(1);
    }
    double[] all = rows.toDoubleArray();
    int width = (int) rows.size(1);
    double[][] answers = new double[all.length / width][];
    Arrays.setAll(answers, row -> Arrays.copyOfRange(all, row * width, (row + 1) * width));
    return Arrays.asList(answers);
  }

  /** Of a row's answer, the probability of the positive class or, if none is, of the likeliest. */
  default double probability(double[] answer) {
    return answer[task() == Task.BINARY ? 1 : likeliest(answer)];
  }

  /** A few words for the user. */
  String summary();

  ObjectNode toJson();

  /** The class with the highest probability; the first of equals. */
  static int likeliest(double[] probabilities) {
    int best = 0;
    for (int each = 1; each < probabilities.length; each++) {
      best = probabilities[each] > probabilities[best] ? each : best;
    }
    return best;
  }

  static Label fromJson(Setting json) {
    String name = json.get("name").text();
    Task task = Task.read(json.get("task"));
    return task == Task.REGRESSION
        ? new NumberLabel(name, Scale.fromJson(json))
        : ClassLabel.fromJson(name, task, json);
  }
}
