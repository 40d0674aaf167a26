package dev.lockstep.tensor.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Reads tensors piece by piece from a safetensors file and its shards. Beside {@code
 * model.safetensors}, the shard {@code model-1-of-3.safetensors} has rows 1, 4, 7 and so on of the
 * tables.
 */
public final class StoredTensors implements AutoCloseable {
  private static final String SUFFIX = ".safetensors";
  private static final int PIECE_BYTES = 4 << 20;

  private record Part(FileChannel file, SafetensorsHeader.Entry entry) {}

  private final Path path;
  private final List<FileChannel> files = new ArrayList<>();

  /** One part for a tensor that is whole, and else one for each shard. */
  private final Map<String, List<Part>> parts = new LinkedHashMap<>();

  /** It keeps the files open, so they may be deleted meanwhile. */
  public StoredTensors(Path path, int shards) {
    this.path = path;
    open(path);
    IntStream.range(0, shards)
        .forEach(
            shard ->
                open(
                    path.resolveSibling(
                        shardName(String.valueOf(path.getFileName()), shard, shards))));
  }

  public static String shardName(String file, int shard, int shards) {
    return file.replace(SUFFIX, "-" + shard + "-of-" + shards + SUFFIX);
  }

  /** How many rows of a float table make a piece that is small beside any memory. */
  public static long rowsOfPiece(long width) {
    return Math.max(1, PIECE_BYTES / Float.BYTES / width);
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
      into.copyFrom(
          Tensor.ofBytes(read(part, 0, part.entry().bytes()), part.entry().type(), into.shape()));
    }
  }

  /**
   * Fills {@code into} with the rows {@code first}, {@code first + stride} and so on of a matrix.
   */
  public void copyRows(String name, int first, int stride, Tensor into) {
    long most = Math.max(1, rowsOfPiece(into.size(1)) / stride);
    for (long done = 0; done < into.size(0); done += most) {
      long count = Math.min(most, into.size(0) - done);
      try (Scope scope = Scope.open()) {
        into.narrow(0, done, count)
            .copyFrom(
                rows(
                    name,
                    LongStream.range(done, done + count)
                        .map(row -> first + row * stride)
                        .toArray()));
      }
    }
  }

  /**
   * These rows of a matrix, as they are stored, in the current scope. Rows that lie close together
   * are read in one call.
   */
  public Tensor rows(String name, long[] ids) {
    List<Part> all = partsOf(name);
    SafetensorsHeader.Entry entry = all.get(0).entry();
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
      byte[] span = close ? read(part, least * rowBytes, (end - least) * rowBytes) : null;
      for (int i = 0; i < ids.length; i++) {
        if (ids[i] % all.size() == shard) {
          long row = ids[i] / all.size();
          System.arraycopy(
              span != null ? span : read(part, row * rowBytes, rowBytes),
              span != null ? (int) (row - least) * rowBytes : 0,
              rows,
              i * rowBytes,
              rowBytes);
        }
      }
    }
    return Tensor.ofBytes(rows, entry.type(), ids.length, width);
  }

  public void requireShape(String name, long... expected) {
    Require.that(
        Arrays.equals(shape(name), expected),
        path
            + ": "
            + name
            + " has the shape "
            + Arrays.toString(shape(name))
            + " where the model has "
            + Arrays.toString(expected));
  }

  @Override
  public void close() {
    for (FileChannel file : files) {
      try {
        file.close();
      } catch (IOException e) {
        throw Disk.cannotRead(path, e);
      }
    }
  }

  private void open(Path file) {
    try {
      FileChannel channel = FileChannel.open(file);
      files.add(channel);
      SafetensorsHeader.read(file, channel)
          .entries()
          .forEach(
              (name, entry) ->
                  parts
                      .computeIfAbsent(name, none -> new ArrayList<>())
                      .add(new Part(channel, entry)));
    } catch (IOException | BadInputException e) {
      close();
      throw e instanceof IOException failed ? Disk.cannotRead(file, failed) : (BadInputException) e;
    }
  }

  private List<Part> partsOf(String name) {
    Require.that(parts.containsKey(name), path + " has no " + Spelling.quote(name));
    return requireNonNull(parts.get(name));
  }

  private byte[] read(Part part, long from, long bytes) {
    byte[] read = new byte[Math.toIntExact(bytes)];
    try {
      SafetensorsHeader.readFully(part.file(), part.entry().offset() + from, read.length)
          .get(0, read);
      return read;
    } catch (IOException e) {
      throw Disk.cannotRead(path, e);
    }
  }
}
