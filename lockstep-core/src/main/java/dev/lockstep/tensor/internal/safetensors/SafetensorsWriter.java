package dev.lockstep.tensor.internal.safetensors;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.internal.Disk;
import dev.lockstep.tensor.internal.ElementType;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.NativeCalls;
import dev.lockstep.tensor.internal.NativeTensor;
import dev.lockstep.tensor.internal.TensorArena;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.zip.CRC32C;

/** Writes a safetensors file straight from the tensors' memory. Equal tensors give equal bytes. */
public final class SafetensorsWriter {
  /** Small enough to be still in the cache when the kernel copies it after the checksum. */
  private static final int PIECE_BYTES = 1 << 19;

  /** What is stored under one name. */
  public sealed interface Content {
    ElementType dtype();

    List<Long> shape();
  }

  /** A tensor that need never be in memory whole. Each piece is made in a scope of its own. */
  public record Piecewise(
      ElementType dtype, List<Long> shape, long pieces, LongFunction<NativeTensor> piece)
      implements Content {
    public static Piecewise of(ElementType dtype, NativeTensor whole) {
      return new Piecewise(
          dtype, Arrays.stream(Handles.of(whole).shape()).boxed().toList(), 1, index -> whole);
    }
  }

  /** A tensor that is bytes in Java's memory, and needs no libtorch. */
  public record Packed(ElementType dtype, List<Long> shape, ByteBuffer bytes) implements Content {}

  private final FileChannel out;
  private final CRC32C sum = new CRC32C();

  private SafetensorsWriter(FileChannel out) {
    this.out = out;
  }

  /** As {@link #write(FileChannel, Map)}, for whole tensors. */
  public static <N extends NativeTensor> long write(
      FileChannel out, Map<String, N> tensors, Function<N, ElementType> dtype) throws IOException {
    Map<String, Piecewise> whole = new LinkedHashMap<>();
    tensors.forEach((name, tensor) -> whole.put(name, Piecewise.of(dtype.apply(tensor), tensor)));
    return write(out, whole);
  }

  /** As {@link #write(FileChannel, Map)}, replacing any file that is there. */
  public static long write(Path file, Map<String, ? extends Content> tensors) {
    try (FileChannel out = FileChannel.open(file, CREATE, TRUNCATE_EXISTING, WRITE)) {
      return write(out, tensors);
    } catch (IOException e) {
      throw Disk.cannotWrite(file, e);
    }
  }

  /** Returns the file's CRC-32C. It is not yet durable. */
  public static long write(FileChannel out, Map<String, ? extends Content> tensors)
      throws IOException {
    // The widest types come first, so that every tensor is aligned for readers that map the file.
    List<Map.Entry<String, Content>> ordered = new ArrayList<>();
    tensors.forEach((name, content) -> ordered.add(Map.entry(name, content)));
    ordered.sort(Comparator.comparingInt(named -> -named.getValue().dtype().bytes()));
    SafetensorsWriter writer = new SafetensorsWriter(out);
    writer.append(SafetensorsHeader.encode(ordered));
    for (var named : ordered) {
      if (named.getValue() instanceof Packed packed) {
        writer.append(packed.bytes());
      } else if (named.getValue() instanceof Piecewise tensor) {
        for (long index = 0; index < tensor.pieces(); index++) {
          try (TensorArena scope = TensorArena.open()) {
            writer.append(tensor.piece().apply(index));
          }
        }
      }
    }
    return writer.sum.getValue();
  }

  private void append(NativeTensor tensor) throws IOException {
    try (var detached = Handles.of(tensor).detach();
        var onHost = NativeCalls.checked(detached::cpu);
        var dense = NativeCalls.checked(onHost::to_dense);
        var flat = NativeCalls.checked(dense::contiguous)) {
      for (long done = 0, bytes = flat.nbytes(); done < bytes; done += PIECE_BYTES) {
        append(Handles.bytes(flat.data_ptr(), done, Math.min(bytes, done + PIECE_BYTES)));
      }
    }
  }

  private void append(ByteBuffer bytes) throws IOException {
    sum.update(bytes.duplicate());
    Disk.writeFully(out, bytes);
  }
}
