package dev.lockstep.tensor.internal;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32C;

/** Writes a safetensors file straight from the tensors' memory. Equal tensors give equal bytes. */
public final class SafetensorsWriter {
  /** Small enough to be still in the cache when the kernel copies it after the checksum. */
  private static final int PIECE_BYTES = 1 << 19;

  private SafetensorsWriter() {}

  /** Returns the file's CRC-32C. It is not yet durable. */
  public static long write(FileChannel out, Tensors tensors) throws IOException {
    // Widest elements first, so that every tensor is aligned for readers that map the file.
    Map<String, Tensor> ordered = new LinkedHashMap<>();
    tensors.asMap().entrySet().stream()
        .sorted(Comparator.comparingInt(named -> -named.getValue().dtype().bytes()))
        .forEachOrdered(named -> ordered.put(named.getKey(), named.getValue()));
    CRC32C sum = new CRC32C();
    write(
        out,
        ByteBuffer.wrap(SafetensorsHeader.encode(ordered, Map.of("format", "pt")).array()),
        sum);
    for (Tensor tensor : ordered.values()) {
      try (Scope scope = Scope.open()) {
        Tensor flat = tensor.detach().toDense().contiguous();
        long bytes = flat.numel() * flat.dtype().bytes();
        for (long done = 0; done < bytes; done += PIECE_BYTES) {
          long end = Math.min(bytes, done + PIECE_BYTES);
          write(
              out,
              new org.bytedeco.javacpp.BytePointer(Handles.of(flat).data_ptr())
                  .capacity(end)
                  .position(done)
                  .asByteBuffer()
                  .slice(),
              sum);
        }
      }
    }
    return sum.getValue();
  }

  private static void write(FileChannel out, ByteBuffer bytes, CRC32C sum) throws IOException {
    sum.update(bytes.duplicate());
    while (bytes.hasRemaining()) {
      out.write(bytes);
    }
  }
}
