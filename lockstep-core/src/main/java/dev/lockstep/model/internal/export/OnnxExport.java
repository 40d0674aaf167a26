package dev.lockstep.model.internal.export;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.graph.internal.Translation;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.TorchScript;
import dev.lockstep.nn.internal.ModuleState;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Makes the ONNX graph of a model. It reads the weights when it is written. */
public final class OnnxExport {
  private OnnxExport() {}

  /** From raw values to {@code predict}'s columns. */
  public static OnnxGraph ofJob(
      ModelSpec spec, Cleaning cleaning, Module module, boolean allProbabilities) {
    List<List<Label.AnswerColumn>> answers = spec.answerColumns(allProbabilities);
    OnnxGraph graph =
        new OnnxGraph(
            answers.stream().flatMap(List::stream).map(Label.AnswerColumn::name).toList());
    return translating(
        module,
        graph,
        translation -> {
          Map<String, Value> inputs =
              new FeatureExport(spec.features(), cleaning).addTo(graph, translation);
          Map<String, Value> outputs = ModuleState.applied(module, inputs);
          for (int i = 0; i < answers.size(); i++) {
            Label label = spec.labels().get(i);
            Value output = Value.named(outputs, answers.size() == 1 ? Module.OUTPUT : label.name());
            AnswerExport.add(
                label, answers.get(i), translation.result(output), spec.outputs(label));
          }
        });
  }

  /** From a tensor like the example, with any number of rows, to the module's output. */
  public static OnnxGraph ofTensors(Module module, Tensor example) {
    Require.that(example.dim() > 0, "the example needs a first dimension, for its rows");
    long[] rowShape = Arrays.copyOfRange(example.shape(), 1, example.dim());
    OnnxGraph graph = new OnnxGraph(List.of(Module.OUTPUT));
    List<Long> sizes = Arrays.stream(rowShape).boxed().toList();
    OnnxPort port = new OnnxPort(Batch.INPUT, OnnxType.of(example.dtype()), sizes, "the input");
    OnnxValue input = graph.addInputs(List.of(port)).get(0);
    return translating(
        module,
        graph,
        translation -> {
          Value output = ModuleState.applied(module, translation.input(input, rowShape));
          OnnxValue result = translation.result(output);
          graph.output(
              new OnnxPort(
                  Module.OUTPUT, result.type(), Translation.rowShape(output), "the output"),
              result);
        });
  }

  /** Says so of a {@code torchscript} model. */
  public static BadInputException scriptRefusal() {
    return refusal(
        "it is a TorchScript module, whose code only libtorch runs. Serve it, or convert its model.pt with torch.onnx");
  }

  private static OnnxGraph translating(Module module, OnnxGraph graph, Consumer<Translation> work) {
    Map<Tensor, String> names = new HashMap<>();
    module.parameters().forEach((name, each) -> names.putIfAbsent(each.tensor(), name));
    module.buffers().forEach((name, each) -> names.putIfAbsent(each.tensor(), name));
    for (Module part : module.modules().values()) {
      if (part instanceof TorchScript) {
        throw scriptRefusal();
      } else if (part.isTraining()) {
        throw refusal("its " + part.getClass().getSimpleName() + " is in training mode");
      }
    }
    try {
      work.accept(new Translation(graph, names));
      return graph;
    } catch (Undescribed e) {
      throw refusal(String.valueOf(e.getMessage()));
    }
  }

  private static BadInputException refusal(String reason) {
    return new BadInputException("the model cannot be exported to ONNX: " + reason);
  }
}
