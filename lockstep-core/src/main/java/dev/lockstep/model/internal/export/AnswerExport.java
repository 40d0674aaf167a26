package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NumberLabel;
import dev.lockstep.model.internal.columns.Scale;
import dev.lockstep.model.internal.columns.Task;
import java.util.List;
import java.util.Map;

/** Turns the model's output for one label into the {@link Label#answerColumns} of an ONNX graph. */
final class AnswerExport {
  private AnswerExport() {}

  /** {@code output} has so many elements in each row. */
  static void add(Label label, List<Label.AnswerColumn> columns, OnnxValue output, int width) {
    OnnxValue rows = output.reshape(-1, width).to(OnnxType.FLOAT64);
    if (label instanceof ClassLabel classes) {
      addClasses(classes, columns, rows, width);
    } else if (label instanceof NumberLabel number) {
      Scale scale = number.scale();
      OnnxValue inUnits = rows.select(1, 0).apply("Mul", scale.deviation());
      add(columns.get(0), inUnits.apply("Add", scale.mean()), "the number");
    } else {
      throw new Undescribed("ONNX cannot give the answers of a " + label.task() + " task");
    }
  }

  private static void addClasses(
      ClassLabel label, List<Label.AnswerColumn> columns, OnnxValue logits, int width) {
    OnnxGraph graph = logits.graph();
    OnnxValue all = width > 1 ? logits : logits.apply("Pad", graph.longs(0, 1, 0, 0));
    OnnxValue probabilities = all.apply("Softmax", Map.of("axis", 1));
    boolean binary = label.task() == Task.BINARY;
    OnnxValue probability =
        binary ? probabilities.select(1, 1) : probabilities.reduce("ReduceMax", 1, false);
    OnnxValue predicted =
        binary
            ? probability.test("Greater", label.effectiveThreshold()).to(OnnxType.INT64)
            : probabilities.apply("ArgMax", Map.of("axis", 1, "keepdims", 0), OnnxType.INT64);
    List<String> classes = label.classes();
    OnnxValue names =
        columns.get(0).type() == Long.class
            ? graph.longs(classes.stream().mapToLong(Long::parseLong).toArray())
            : graph.strings(classes);
    add(columns.get(0), names.gather(0, predicted), "the class");
    add(columns.get(1), probability, binary ? probabilityOf(classes.get(1)) : "its probability");
    for (int i = 0; i < columns.size() - 2; i++) {
      add(columns.get(2 + i), probabilities.select(1, i), probabilityOf(classes.get(i)));
    }
  }

  private static String probabilityOf(String name) {
    return "the probability of " + Spelling.quote(name);
  }

  private static void add(Label.AnswerColumn column, OnnxValue value, String meaning) {
    value.graph().output(new OnnxPort(column.name(), value.type(), meaning), value);
  }
}
