package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.cells.Chunk;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The reader of a file with nothing in it, not even a header. */
public final class EmptyReader implements TableReader {
  @Override
  public List<String> names() {
    return List.of();
  }

  @Override
  public void select(int[] columns) {}

  @Override
  public @Nullable Supplier<Chunk> next() {
    return null;
  }

  @Override
  public double progress() {
    return 1;
  }

  @Override
  public void close() {}
}
