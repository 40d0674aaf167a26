package dev.lockstep.files.internal.text;

import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads JSON Lines, or one array of objects. A key that a row lacks is a missing value. */
final class JsonReader implements TableReader {
  private static final int LONGEST_DECIMAL = 25;

  private final TextFile file;
  private final long firstLine;
  private final JsonBlocks blocks;

  /** By name, a place in a row. */
  private final Map<String, Integer> slots = new HashMap<>();

  private List<String> names;
  private boolean namesAreAll;
  private int[] selectedSlots = {};

  /** Takes over the buffer. */
  JsonReader(TextBuffer buffer, List<String> expected) {
    file = buffer.pending().file();
    firstLine = buffer.pending().line();
    blocks = new JsonBlocks(buffer);
    names =
        JsonKeys.find(file, firstLine, keys -> !expected.isEmpty() && keys.containsAll(expected));
    namesAreAll = expected.isEmpty() || !names.containsAll(expected);
  }

  /** Until {@link #inputs} is called, they may end with the rows that had the expected ones. */
  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public List<String> inputs() {
    names = namesAreAll ? names : JsonKeys.find(file, firstLine, keys -> false);
    namesAreAll = true;
    return TableReader.super.inputs();
  }

  @Override
  public boolean parsesText() {
    return true;
  }

  @Override
  public void select(int[] columns) {
    Arrays.stream(columns).forEach(column -> slots.putIfAbsent(names.get(column), slots.size()));
    selectedSlots =
        Arrays.stream(columns).map(column -> slots.getOrDefault(names.get(column), 0)).toArray();
  }

  @Override
  public @Nullable Supplier<Chunk> next() {
    return blocks.next(Math.max(1, CHUNK_CELLS / Math.max(1, slots.size())), this::parse);
  }

  @Override
  public double progress() {
    return blocks.progress();
  }

  @Override
  public void close() {
    blocks.close();
  }

  private Chunk parse(JsonBlocks.Block block) {
    ValuesBuilder[] columns = new ValuesBuilder[slots.size()];
    Arrays.setAll(columns, slot -> new ValuesBuilder(64));
    @Nullable Object[] row = new Object[columns.length];
    BiConsumer<String, @Nullable Object> keep =
        (name, cell) -> {
          Integer slot = slots.get(name);
          if (slot != null) {
            row[slot] = cell;
          }
        };
    IntStream.Builder offsets = IntStream.builder();
    PlainDecimal decimal = new PlainDecimal();
    long first = 0;
    while (block.next(keep)) {
      first = first == 0 ? block.line() : first;
      offsets.add((int) (block.line() - first));
      for (int slot = 0; slot < row.length; slot++) {
        add(columns[slot], row[slot], decimal);
        row[slot] = null;
      }
    }
    int[] lines = offsets.build().toArray();
    return new Chunk(
        lines.length,
        Arrays.stream(selectedSlots).mapToObj(slot -> columns[slot].build()).toList(),
        new RowLocations(file.path() + ":", first, lines));
  }

  static void add(ValuesBuilder column, @Nullable Object cell, PlainDecimal decimal) {
    if (cell instanceof String text
        && !text.isEmpty()
        && text.length() <= LONGEST_DECIMAL
        && text.charAt(0) <= '9') {
      byte[] bytes = text.getBytes(StandardCharsets.ISO_8859_1);
      if (decimal.read(Arrays.copyOf(bytes, bytes.length + ByteSearch.SLACK), 0, bytes.length)) {
        column.addNumber(decimal.code(), decimal.digits());
        return;
      }
    }
    column.add(cell);
  }
}
