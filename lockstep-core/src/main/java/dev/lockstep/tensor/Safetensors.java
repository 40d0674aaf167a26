package dev.lockstep.tensor;

import dev.lockstep.internal.Disk;
import dev.lockstep.tensor.internal.SafetensorsHeader;
import dev.lockstep.tensor.internal.SafetensorsWriter;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads and writes safetensors, the format of weights and staged data. */
public final class Safetensors {
  /** Tensors pass through the Java heap in pieces of this size, so they may be larger than it. */
  private static final int PIECE_BYTES = 1 << 20;

  private Safetensors() {}

  /** Reads every tensor of a file into the current scope. */
  public static Tensors read(Path file) {
    try (FileChannel channel = FileChannel.open(file)) {
      Map<String, Tensor> tensors = new LinkedHashMap<>();
      for (var named : SafetensorsHeader.read(file, channel).entries().entrySet()) {
        tensors.put(named.getKey(), read(channel, named.getValue()));
      }
      return Tensors.of(tensors);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  /** Writes a file whole or not at all. Equal tensors give equal bytes. */
  public static void write(Path file, Tensors tensors) {
    Disk.publish(
        file,
        draft -> {
          try (FileChannel out =
              FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            SafetensorsWriter.write(out, tensors);
          }
        });
  }

  private static Tensor read(FileChannel channel, SafetensorsHeader.Entry entry)
      throws IOException {
    DType type = entry.type();
    try (Scope scope = Scope.open()) {
      Tensor tensor = Tensor.empty(type, entry.sizes());
      Tensor flat = tensor.reshape(tensor.numel());
      for (long done = 0; done < entry.bytes(); done += PIECE_BYTES) {
        int length = (int) Math.min(PIECE_BYTES, entry.bytes() - done);
        byte[] bytes = SafetensorsHeader.readFully(channel, entry.offset() + done, length).array();
        try (Tensor piece = Tensor.ofBytes(bytes, type, length / type.bytes())) {
          flat.narrow(0, done / type.bytes(), piece.numel()).copyFrom(piece);
        }
      }
      return scope.escape(tensor);
    }
  }
}
