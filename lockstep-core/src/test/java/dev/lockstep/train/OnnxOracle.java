package dev.lockstep.train;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Map;

/** Runs a module's ONNX file in ONNX Runtime. */
final class OnnxOracle {
  private OnnxOracle() {}

  /** In the current scope. */
  static Tensor run(Path file, Tensor input) {
    OrtEnvironment runtime = OrtEnvironment.getEnvironment();
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.setIntraOpNumThreads(1);
      try (OrtSession session = runtime.createSession(file.toString(), options);
          OnnxTensor given =
              input.dtype() == DType.INT64
                  ? OnnxTensor.createTensor(
                      runtime, LongBuffer.wrap(input.toLongArray()), input.shape())
                  : OnnxTensor.createTensor(
                      runtime, FloatBuffer.wrap(input.toFloatArray()), input.shape());
          OrtSession.Result result = session.run(Map.of("input", given))) {
        OnnxTensor output = (OnnxTensor) result.get("output").orElseThrow();
        return Tensor.of(output.getFloatBuffer().array(), output.getInfo().getShape());
      }
    } catch (OrtException e) {
      throw new AssertionError(e);
    }
  }
}
