package dev.lockstep.files.internal.parquet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.files.internal.parquet.Field.Kind;
import dev.lockstep.files.internal.parquet.RowGroupReader.Leaf;
import dev.lockstep.files.internal.parquet.RowGroupReader.Selection;
import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.table.ChunkReader.Findings;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Chunk;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.parquet.format.RowGroup;
import org.jspecify.annotations.Nullable;

/** One pass over a Parquet file. Opening it reads only the footer. */
final class ParquetReader implements TableReader {
  private final Path file;
  private final FileChannel channel;
  private final boolean hexBinary;
  private final boolean storedForms;
  private final boolean readsLabels;
  private final Footer footer;
  private final Schema schema;
  private final FieldNames columns;
  private final Iterator<RowGroup> groups;
  private final double rows;
  private @Nullable Selection selection;
  private @Nullable RowGroupReader group;
  private long rowInGroup;
  private long rowsHandedOut;

  /** Any of the {@code expected} columns is an input, even an index or a whole struct. */
  ParquetReader(Path file, ReadOptions options, List<String> expected) {
    this.file = file;
    boolean plainly = options.rules().readsFilesPlainly();
    readsLabels = !options.labels().isEmpty() && expected.containsAll(options.labels());
    hexBinary = plainly || options.notation().hexBinary();
    storedForms = plainly || options.notation().keepsStoredForms();
    channel = Disk.reading(file, () -> FileChannel.open(file));
    try {
      footer = Footer.read(channel);
      schema = new Schema(footer.contents().schema, storedForms);
      columns = new FieldNames(schema.fields(), footer.note("pandas"), expected, plainly);
      List<RowGroup> all = footer.rowGroups(schema.leaves().size());
      groups = all.iterator();
      rows = all.stream().mapToDouble(each -> (double) each.num_rows).sum();
    } catch (IOException e) {
      close();
      throw Disk.cannotRead(file, e);
    } catch (Unreadable e) {
      close();
      throw e.in(file);
    }
  }

  @Override
  public List<String> names() {
    return columns.names();
  }

  @Override
  public List<String> inputs() {
    return columns.inputs();
  }

  @Override
  public boolean holdsBytes(int column) {
    Field field = columns.field(column);
    Field element = field;
    while (element.kind() == Kind.LIST) {
      element = element.child(0);
    }
    return field.kind() == Kind.LIST
        && element.kind() == Kind.LEAF
        && LeafType.isUnsignedByte(element.element());
  }

  @Override
  public void select(int[] wanted) {
    List<Field> fields = new ArrayList<>();
    Map<Integer, Boolean> nested = new TreeMap<>();
    try {
      for (int column : wanted) {
        Field field = columns.field(column);
        fields.add(field);
        for (int leaf = field.firstLeaf(); leaf < field.endLeaf(); leaf++) {
          nested.put(leaf, field.kind() != Kind.LEAF || nested.getOrDefault(leaf, false));
        }
      }
      selection = new Selection(file, channel, footer.start(), fields, leaves(nested));
    } catch (Unreadable e) {
      throw e.in(file);
    }
  }

  @Override
  public @Nullable Supplier<Chunk> next() {
    if (group == null || rowInGroup == group.rows()) {
      if (!groups.hasNext()) {
        return null;
      }
      group = new RowGroupReader(requireNonNull(selection), groups.next(), rowsHandedOut + 1);
      rowInGroup = 0;
    }
    RowGroupReader from = group;
    long start = rowInGroup;
    rowInGroup += from.rowsFrom(start);
    rowsHandedOut += from.rowsFrom(start);
    return () -> from.read(start);
  }

  @Override
  public double progress() {
    return rows == 0 ? 1 : (double) rowsHandedOut / rows;
  }

  @Override
  public Findings finish() {
    // What could be learnt from is of no interest to whoever only predicts.
    return new Findings(
        readsLabels ? columns.remarks(requireNonNull(selection).columns()) : List.of(), Map.of());
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  private List<Leaf> leaves(Map<Integer, Boolean> nested) {
    Map<Integer, Integer> durations =
        storedForms
            ? Map.of()
            : DurationValues.decimals(footer.note("ARROW:schema"), schema.fields());
    List<Leaf> leaves = new ArrayList<>();
    for (Map.Entry<Integer, Boolean> leaf : nested.entrySet()) {
      Field field = schema.leaves().get(leaf.getKey());
      int decimals = durations.getOrDefault(leaf.getKey(), 0);
      boolean hex = hexBinary || schema.isInVariant(field);
      LeafType type = LeafType.of(field.element(), hex, decimals);
      leaves.add(new Leaf(field, storedForms ? type.withLocalText() : type, leaf.getValue()));
    }
    return leaves;
  }
}
