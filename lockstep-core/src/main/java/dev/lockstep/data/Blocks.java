package dev.lockstep.data;

import com.sun.management.OperatingSystemMXBean;
import dev.lockstep.data.internal.BlockNames;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsFile;
import dev.lockstep.tensor.internal.safetensors.SafetensorsHeader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Rows stored as safetensors files and mapped into memory. All workers of a host share one copy,
 * and the data may be larger than memory.
 */
public final class Blocks {

  private Blocks() {}

  /** Writes one block. Each of its tensors must be smaller than 2 GiB. */
  public static void write(Path file, Batch rows) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    rows.inputs().asMap().forEach((name, tensor) -> tensors.put(BlockNames.INPUT + name, tensor));
    rows.labels().asMap().forEach((name, tensor) -> tensors.put(BlockNames.LABEL + name, tensor));
    Safetensors.write(file, Tensors.of(tensors));
  }

  /**
   * Maps every {@code .safetensors} file of a folder, in the order of their names. The files must
   * not change while the dataset is in use. Batches are read ahead if the blocks fill more than
   * half of the memory, since reading may then wait for the disk.
   */
  public static Dataset open(Path folder) {
    return open(List.of(folder));
  }

  /** As {@link #open(Path)}, with the rows of several folders end to end. */
  public static Dataset open(List<Path> folders) {
    Map<String, StoredColumn> columns = new TreeMap<>();
    long bytes = 0;
    for (Path folder : folders) {
      try (Stream<Path> listed = Files.list(folder)) {
        for (Path file :
            listed.filter(each -> each.toString().endsWith(".safetensors")).sorted().toList()) {
          map(file, columns);
          bytes += Files.size(file);
        }
      } catch (IOException e) {
        throw Disk.cannotRead(folder, e);
      }
    }
    Require.that(
        !columns.isEmpty(),
        Spelling.list(folders.stream().map(Path::toString).toList()) + " holds no blocks");
    long memory =
        ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getTotalMemorySize();
    return new ColumnDataset(
        named(BlockNames.INPUT, columns),
        named(BlockNames.LABEL, columns),
        bytes > memory / 2 ? 2 : 0);
  }

  private static void map(Path file, Map<String, StoredColumn> columns) throws IOException {
    try (var stored = new SafetensorsFile<>(file, DType.values())) {
      var entries = stored.entries();
      Set<String> before = columns.keySet();
      Require.that(
          before.isEmpty() || before.equals(entries.keySet()),
          file + " holds " + entries.keySet() + ", but the blocks before it hold " + before);
      Set<Long> rows = new HashSet<>();
      for (var named : entries.entrySet()) {
        String name = named.getKey();
        SafetensorsHeader.Entry<DType> entry = named.getValue();
        long[] shape = entry.sizes();
        String place = file + ": " + Spelling.quote(name);
        boolean prefixed = name.startsWith(BlockNames.INPUT) || name.startsWith(BlockNames.LABEL);
        Require.that(
            prefixed && shape.length > 0 && entry.bytes() <= Integer.MAX_VALUE,
            place + " must be named input.* or label.*, have rows, and be under 2 GiB");
        long[] rowShape = Arrays.copyOfRange(shape, 1, shape.length);
        StoredColumn column =
            columns.computeIfAbsent(name, unused -> new StoredColumn(entry.type(), rowShape));
        Require.that(
            column.holds(entry.type(), rowShape),
            place + " has another type or shape than in the blocks before it");
        column.append(stored.map(entry), shape[0]);
        rows.add(shape[0]);
      }
      Require.that(
          rows.size() <= 1, file + ": its tensors differ in their numbers of rows, " + rows);
    }
  }

  private static Map<String, StoredColumn> named(String prefix, Map<String, StoredColumn> columns) {
    Map<String, StoredColumn> chosen = new LinkedHashMap<>();
    for (var named : columns.entrySet()) {
      if (named.getKey().startsWith(prefix)) {
        chosen.put(named.getKey().substring(prefix.length()), named.getValue());
      }
    }
    return chosen;
  }
}
