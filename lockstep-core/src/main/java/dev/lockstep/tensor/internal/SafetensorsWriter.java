package dev.lockstep.tensor.internal;

import dev.lockstep.internal.Disk;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;

/** Writes a safetensors file straight from the tensors' memory. Equal tensors give equal bytes. */
public final class SafetensorsWriter {
  /** Small enough to be still in the cache when the kernel copies it after the checksum. */
  private static final int PIECE_BYTES = 1 << 19;

  private SafetensorsWriter() {}

  /** A tensor that need never be in memory whole. Each piece is made in a scope of its own. */
  public record Piecewise(DType dtype, List<Long> shape, long pieces, LongFunction<Tensor> piece) {
    public static Piecewise of(Tensor whole) {
      return new Piecewise(
          whole.dtype(), Arrays.stream(whole.shape()).boxed().toList(), 1, index -> whole);
    }

    /** A float matrix, from a function that gives the rows that it is asked for. */
    public static Piecewise ofRows(long rows, long width, Function<long[], Tensor> read) {
      long most = StoredTensors.rowsOfPiece(width);
      return new Piecewise(
          DType.FLOAT32,
          List.of(rows, width),
          (rows + most - 1) / most,
          index ->
              read.apply(
                  LongStream.range(index * most, Math.min(rows, (index + 1) * most)).toArray()));
    }
  }

  /** A tensor that is bytes in Java's memory. */
  public record Packed(DType dtype, List<Long> shape, ByteBuffer bytes) {}

  /** Needs no libtorch. The file is not yet durable. */
  public static void writePacked(FileChannel out, Map<String, Packed> tensors) throws IOException {
    Map<String, Packed> ordered = widestFirst(tensors, Packed::dtype);
    Map<String, SafetensorsHeader.Layout> layouts = new LinkedHashMap<>();
    ordered.forEach(
        (name, tensor) ->
            layouts.put(name, new SafetensorsHeader.Layout(tensor.dtype(), tensor.shape())));
    Disk.writeFully(out, header(layouts));
    for (Packed tensor : ordered.values()) {
      Disk.writeFully(out, tensor.bytes());
    }
  }

  /** Returns the file's CRC-32C. It is not yet durable. */
  public static long write(FileChannel out, Tensors tensors) throws IOException {
    Map<String, Piecewise> whole = new LinkedHashMap<>();
    tensors.asMap().forEach((name, tensor) -> whole.put(name, Piecewise.of(tensor)));
    return write(out, whole);
  }

  /** As {@link #write(FileChannel, Tensors)}. */
  public static long write(FileChannel out, Map<String, Piecewise> tensors) throws IOException {
    Map<String, Piecewise> ordered = widestFirst(tensors, Piecewise::dtype);
    Map<String, SafetensorsHeader.Layout> layouts = new LinkedHashMap<>();
    ordered.forEach(
        (name, tensor) ->
            layouts.put(name, new SafetensorsHeader.Layout(tensor.dtype(), tensor.shape())));
    CRC32C sum = new CRC32C();
    write(out, header(layouts), sum);
    for (Piecewise tensor : ordered.values()) {
      for (long index = 0; index < tensor.pieces(); index++) {
        try (Scope scope = Scope.open()) {
          write(out, Gpus.toHost(tensor.piece().apply(index).detach()).toDense().contiguous(), sum);
        }
      }
    }
    return sum.getValue();
  }

  /** So that every tensor is aligned for readers that map the file. */
  private static <T> Map<String, T> widestFirst(Map<String, T> tensors, Function<T, DType> type) {
    Map<String, T> ordered = new LinkedHashMap<>();
    tensors.entrySet().stream()
        .sorted(Comparator.comparingInt(named -> -type.apply(named.getValue()).bytes()))
        .forEachOrdered(named -> ordered.put(named.getKey(), named.getValue()));
    return ordered;
  }

  private static ByteBuffer header(Map<String, SafetensorsHeader.Layout> layouts)
      throws IOException {
    return SafetensorsHeader.encode(layouts, Map.of("format", "pt"));
  }

  private static void write(FileChannel out, Tensor flat, CRC32C sum) throws IOException {
    long bytes = flat.numel() * flat.dtype().bytes();
    for (long done = 0; done < bytes; done += PIECE_BYTES) {
      long end = Math.min(bytes, done + PIECE_BYTES);
      write(
          out,
          new org.bytedeco.javacpp.BytePointer(Handles.memoryOf(flat))
              .capacity(end)
              .position(done)
              .asByteBuffer()
              .slice(),
          sum);
    }
  }

  private static void write(FileChannel out, ByteBuffer bytes, CRC32C sum) throws IOException {
    sum.update(bytes.duplicate());
    Disk.writeFully(out, bytes);
  }
}
