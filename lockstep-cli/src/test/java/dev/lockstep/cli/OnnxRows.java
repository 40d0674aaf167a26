package dev.lockstep.cli;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.cells.Cells;
import java.lang.reflect.Array;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs an exported model in ONNX Runtime, on a JSON list of values for each input. */
final class OnnxRows {
  private OnnxRows() {}

  /** A list for each output, in their order. */
  static Map<String, List<Object>> run(Path file, JsonNode feeds) throws OrtException {
    OrtEnvironment runtime = OrtEnvironment.getEnvironment();
    Map<String, OnnxTensor> inputs = new HashMap<>();
    try (OrtSession session = runtime.createSession(file.toString())) {
      for (NodeInfo input : session.getInputInfo().values()) {
        Object rows = array(feeds.required(input.getName()), (TensorInfo) input.getInfo());
        inputs.put(input.getName(), OnnxTensor.createTensor(runtime, rows));
      }
      Map<String, List<Object>> outputs = new LinkedHashMap<>();
      try (OrtSession.Result result = session.run(inputs)) {
        for (var output : result) {
          outputs.put(output.getKey(), List.copyOf(Cells.elements(output.getValue().getValue())));
        }
      }
      return outputs;
    } finally {
      inputs.values().forEach(OnnxTensor::close);
    }
  }

  private static Object array(JsonNode rows, TensorInfo info) {
    int[] dimensions = new int[info.getShape().length];
    return Json.MAPPER.convertValue(
        rows, Array.newInstance(info.type.clazz, dimensions).getClass());
  }
}
