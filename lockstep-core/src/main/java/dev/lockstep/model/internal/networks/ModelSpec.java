package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * All that a job's model is rebuilt from: its architecture, and its fitted columns and labels.
 *
 * @param outputs how many the model has, for all labels together
 */
public record ModelSpec(
    Architecture architecture,
    Features features,
    List<Label> labels,
    int outputs,
    Supplier<Module> factory) {
  /** The type of a module that Java code built. */
  public static final String CUSTOM = "custom";

  /** Whether building the model of this {@code model.json} runs code from its folder. */
  public static boolean holdsCode(Setting root) {
    return root.get("architecture").require().type().text().equals(ScriptedArchitecture.TYPE);
  }

  public static boolean isCustom(Setting root) {
    return root.get("architecture").require().type().text().equals(CUSTOM);
  }

  public static Features featuresOf(Setting root) {
    return root.get("columns").checked(() -> Features.fromJson(root.get("columns")));
  }

  public static List<Label> labelsOf(Setting root) {
    Setting labels = root.get("label").require();
    return labels.checked(() -> labels.list().stream().map(Label::fromJson).toList());
  }

  /** The part of a {@code model.json} that {@link #featuresOf} and {@link #labelsOf} read. */
  public static ObjectNode toJson(Features features, List<Label> labels) {
    ObjectNode json = Json.object().set("columns", features.toJson());
    List<ObjectNode> each = labels.stream().map(Label::toJson).toList();
    return json.set(
        "label", each.size() == 1 ? each.get(0) : Json.MAPPER.createArrayNode().addAll(each));
  }

  public List<String> labelNames() {
    return labels.stream().map(Label::name).toList();
  }

  /** The same model, with labels that differ only in how they decide. */
  public ModelSpec withLabels(UnaryOperator<Label> change) {
    return new ModelSpec(
        architecture, features, labels.stream().map(change).toList(), outputs, factory);
  }

  /** How many outputs the model has for one label: a binary one may have one logit, or two. */
  public int outputs(Label label) {
    return labels.size() == 1 ? outputs : label.outputs();
  }

  /** Of a model's outputs or a batch's labels, the tensor for one label. */
  public Tensor pick(Tensors tensors, Label label) {
    return labels.size() == 1 ? tensors.only() : tensors.get(label.name());
  }

  /** What tells the columns of one label's answers from those of the others. */
  public String suffix(Label label) {
    return labels.size() == 1 ? "" : "_" + label.name();
  }

  /** For each label, the columns in which users get its answers. */
  public List<List<Label.AnswerColumn>> answerColumns(boolean allProbabilities) {
    return labels.stream()
        .map(label -> label.answerColumns(suffix(label), allProbabilities))
        .toList();
  }

  /** For each label, each row's {@linkplain Label#answers answer}. */
  public List<List<double[]>> answers(Tensors tensors) {
    return labels.stream().map(label -> answers(label, pick(tensors, label))).toList();
  }

  private static List<double[]> answers(Label label, Tensor output) {
    Tensor rows = label.answers(output.reshape(output.size(0), -1).to(DType.FLOAT64));
    double[] all = rows.toDoubleArray();
    int width = (int) rows.size(1);
    double[][] answers = new double[all.length / width][];
    Arrays.setAll(answers, row -> Arrays.copyOfRange(all, row * width, (row + 1) * width));
    return Arrays.asList(answers);
  }

  /** That of a module from the factory, after {@code prepare}. */
  public ModelSize size(UnaryOperator<Module> prepare) {
    return architecture.isUserCode()
        ? ModelSize.UNKNOWN
        : ModelSize.of(prepare.apply(factory.get()));
  }

  /** Writes the script of a module from the {@link #factory}, if it has one. */
  public void saveCode(Module module, Path file) {
    architecture.saveCode(module instanceof Heads heads ? heads.network : module, file);
  }
}
