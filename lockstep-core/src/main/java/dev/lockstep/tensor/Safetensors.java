package dev.lockstep.tensor;

import dev.lockstep.internal.Disk;
import dev.lockstep.tensor.internal.safetensors.SafetensorsFile;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads and writes safetensors, the format of weights and staged data. */
public final class Safetensors {

  private Safetensors() {}

  /** Reads every tensor of a file into the current scope. */
  public static Tensors read(Path file) {
    try (var stored = new SafetensorsFile<>(file, DType.values())) {
      Map<String, Tensor> tensors = new LinkedHashMap<>();
      for (var named : stored.entries().entrySet()) {
        var entry = named.getValue();
        tensors.put(named.getKey(), stored.read(entry, Tensor.empty(entry.type(), entry.sizes())));
      }
      return Tensors.of(tensors);
    }
  }

  /** Writes a file whole or not at all. Equal tensors give equal bytes. */
  public static void write(Path file, Tensors tensors) {
    Disk.publish(
        file,
        draft -> {
          try (FileChannel out =
              FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            SafetensorsWriter.write(out, tensors.asMap(), Tensor::dtype);
          }
        });
  }
}
