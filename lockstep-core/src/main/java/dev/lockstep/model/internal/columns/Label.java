package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.ToDoubleFunction;

/**
 * A {@link Task} fitted to one column, and then immutable. It turns raw labels into what the loss
 * takes, and a model's output into answers.
 */
public interface Label {
  /** One column of a file of predictions: a String, Long or Double for each row's answer. */
  record AnswerColumn(String name, Class<?> type, BiConsumer<double[], ValuesBuilder> cell) {
    static AnswerColumn of(String name, ToDoubleFunction<double[]> number) {
      return new AnswerColumn(
          name, Double.class, (answer, out) -> out.addDouble(number.applyAsDouble(answer)));
    }
  }

  String name();

  Task task();

  DType type();

  /** How many outputs a ready-made model needs. */
  int outputs();

  /** A missing label, which only a {@linkplain Target#partial partial} target has, becomes 0. */
  void encode(Values values, ColumnOutput out);

  /**
   * As {@link #encode}, for rows that are only scored. Among many classes, one that training never
   * saw becomes {@link Labels#UNSEEN}.
   */
  default void encodeToScore(Values values, ColumnOutput out) {
    encode(values, out);
  }

  /** In the order of their numbers; none for a regression. */
  default List<String> classes() {
    return List.of();
  }

  /** The names of the losses that fit a model with so many outputs. The first is the default. */
  List<String> losses(int outputs);

  /** The output of the best model that ignores its inputs. */
  double[] constantOutput(int outputs);

  /** Outputs or encoded labels, as metrics and users are to see them. */
  default Tensor inUnits(Tensor encoded) {
    return encoded;
  }

  /** For each row of outputs, the probability of each class, or the number in its units. */
  Tensor answers(Tensor rows);

  /**
   * The output whose answer is the mean of the answers of several networks.
   *
   * @param outputs of the shape {@code [networks, rows, outputs]}
   */
  Tensor average(Tensor outputs);

  /** The same, as nodes. */
  Value average(Value outputs);

  /** Of a row's answer, the number of the predicted class, or the number itself. */
  double prediction(double[] answer);

  /** {@code suffix} tells its columns from those of other labels. */
  List<AnswerColumn> answerColumns(String suffix, boolean allProbabilities);

  /** A few words for the user. */
  String summary();

  ObjectNode toJson();

  static Label fromJson(Setting json) {
    return Task.read(json.get("task")).reader.apply(json);
  }
}
