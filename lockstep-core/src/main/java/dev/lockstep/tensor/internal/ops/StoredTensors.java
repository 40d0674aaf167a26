package dev.lockstep.tensor.internal.ops;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.safetensors.SafetensorsFile;
import dev.lockstep.tensor.internal.safetensors.SafetensorsHeader;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.LongStream;

/**
 * Reads tensors piece by piece from a safetensors file and its shards. Beside {@code
 * model.safetensors}, the shard {@code model-1-of-3.safetensors} has rows 1, 4, 7 and so on of the
 * tables.
 */
public final class StoredTensors implements AutoCloseable {
  private static final String SUFFIX = ".safetensors";
  private static final int PIECE_BYTES = 4 << 20;

  private record Part(SafetensorsFile<DType> file, SafetensorsHeader.Entry<DType> entry) {
    byte[] read(long from, long bytes) {
      return file.read(entry, from, ByteBuffer.allocate(Math.toIntExact(bytes))).array();
    }
  }

  private final Path path;
  private final List<SafetensorsFile<DType>> files = new ArrayList<>();

  /** One part for a tensor that is whole, and else one for each shard. */
  private final Map<String, List<Part>> parts = new LinkedHashMap<>();

  /** It keeps the files open, so they may be deleted meanwhile. */
  public StoredTensors(Path path, int shards) {
    this.path = path;
    try {
      open(path);
      for (int shard = 0; shard < shards; shard++) {
        open(path.resolveSibling(shardName(String.valueOf(path.getFileName()), shard, shards)));
      }
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  public static String shardName(String file, int shard, int shards) {
    return file.replace(SUFFIX, "-" + shard + "-of-" + shards + SUFFIX);
  }

  /** How many rows of a float table make a piece that is small beside any memory. */
  public static long rowsOfPiece(long width) {
    return Math.max(1, PIECE_BYTES / Float.BYTES / width);
  }

  /** A float matrix to write, from a function that gives the rows that it is asked for. */
  public static SafetensorsWriter.Piecewise ofRows(
      long rows, long width, Function<long[], Tensor> read) {
    long most = rowsOfPiece(width);
    LongFunction<long[]> ids =
        index -> LongStream.range(index * most, Math.min(rows, (index + 1) * most)).toArray();
    long pieces = (rows + most - 1) / most;
    return new SafetensorsWriter.Piecewise(
        DType.FLOAT32, List.of(rows, width), pieces, index -> read.apply(ids.apply(index)));
  }

  public Set<String> names() {
    return parts.keySet();
  }

  public long[] shape(String name) {
    List<Part> all = partsOf(name);
    long[] shape = all.get(0).entry().sizes();
    all.stream().skip(1).forEach(part -> shape[0] += part.entry().shape().get(0));
    return shape;
  }

  public DType type(String name) {
    return partsOf(name).get(0).entry().type();
  }

  /** A whole tensor, in the current scope. */
  public Tensor read(String name) {
    Tensor whole = Tensor.empty(type(name), shape(name));
    copyInto(name, whole);
    return whole;
  }

  /** Fills a tensor of the stored shape; bit for bit if it has the stored type too. */
  public void copyInto(String name, Tensor into) {
    requireShape(name, into.shape());
    if (into.numel() == 0) {
      return;
    } else if (into.dim() == 2) {
      copyRows(name, 0, 1, into);
      return;
    }
    Part part = partsOf(name).get(0);
    try (Scope scope = Scope.open()) {
      into.copyFrom(part.file().read(part.entry(), Tensor.empty(type(name), into.shape())));
    }
  }

  /**
   * Fills {@code into} with the rows {@code first}, {@code first + stride} and so on of a matrix.
   */
  public void copyRows(String name, int first, int stride, Tensor into) {
    long most = Math.max(1, rowsOfPiece(into.size(1)) / stride);
    for (long done = 0; done < into.size(0); done += most) {
      long count = Math.min(most, into.size(0) - done);
      long[] ids = LongStream.range(done, done + count).map(row -> first + row * stride).toArray();
      try (Scope scope = Scope.open()) {
        into.narrow(0, done, count).copyFrom(rows(name, ids));
      }
    }
  }

  /**
   * These rows of a matrix, as they are stored, in the current scope. Rows that lie close together
   * are read in one call.
   */
  public Tensor rows(String name, long[] ids) {
    List<Part> all = partsOf(name);
    SafetensorsHeader.Entry<DType> entry = all.get(0).entry();
    long width = entry.shape().get(1);
    int rowBytes = Math.toIntExact(width * entry.type().bytes());
    byte[] rows = new byte[Math.multiplyExact(ids.length, rowBytes)];
    LongSummaryStatistics range = Arrays.stream(ids).summaryStatistics();
    boolean close =
        ids.length > 0 && (range.getMax() - range.getMin()) * rowBytes <= 2L * PIECE_BYTES;
    long least = range.getMin() / all.size();
    for (int shard = 0; shard < all.size(); shard++) {
      Part part = all.get(shard);
      long end = Math.min(part.entry().shape().get(0), range.getMax() / all.size() + 1);
      byte[] span = close ? part.read(least * rowBytes, (end - least) * rowBytes) : null;
      for (int i = 0; i < ids.length; i++) {
        if (ids[i] % all.size() == shard) {
          long row = ids[i] / all.size();
          byte[] source = span != null ? span : part.read(row * rowBytes, rowBytes);
          int start = span != null ? (int) (row - least) * rowBytes : 0;
          System.arraycopy(source, start, rows, i * rowBytes, rowBytes);
        }
      }
    }
    return Tensor.ofBytes(rows, entry.type(), ids.length, width);
  }

  public void requireShape(String name, long... expected) {
    String found = path + ": " + name + " has the shape " + Arrays.toString(shape(name));
    Require.that(
        Arrays.equals(shape(name), expected),
        found + " where the model has " + Arrays.toString(expected));
  }

  @Override
  public void close() {
    files.forEach(SafetensorsFile::close);
  }

  private void open(Path shard) {
    var file = new SafetensorsFile<>(shard, DType.values());
    files.add(file);
    file.entries()
        .forEach(
            (name, entry) ->
                parts.computeIfAbsent(name, none -> new ArrayList<>()).add(new Part(file, entry)));
  }

  private List<Part> partsOf(String name) {
    Require.that(parts.containsKey(name), path + " has no " + Spelling.quote(name));
    return requireNonNull(parts.get(name));
  }
}
