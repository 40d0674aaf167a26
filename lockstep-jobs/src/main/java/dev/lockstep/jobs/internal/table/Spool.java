package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.jobs.internal.table.ChunkReader.Findings;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the chunks of a table's text files on disk, so that text is parsed once however many passes
 * need it. Its file has no name, so nothing is left of it when the process ends.
 */
public final class Spool implements AutoCloseable {
  /** Where a chunk's places and then its columns lie in the file. */
  private static final class Stored {
    int rows;
    long[] starts = {};
    int[] lengths = {};
  }

  private record Part(List<String> columns, List<Stored> chunks, ChunkReader.Findings findings) {}

  private final Map<Integer, Part> parts = new HashMap<>();
  private final AtomicLong end = new AtomicLong();
  private @Nullable FileChannel file;

  /**
   * A reader of these columns of a part: from here if it has kept them all, or else the table's.
   */
  public ChunkReader replay(Table table, int part, List<String> columns) {
    Part kept = parts.get(part);
    if (kept == null || !Set.copyOf(kept.columns()).containsAll(columns)) {
      return table.open(part, columns);
    }
    return new Replay(
        kept, columns.stream().mapToInt(kept.columns()::indexOf).toArray(), requireNonNull(file));
  }

  /** As {@link #replay}, but text that has to be parsed is kept, if its reader finishes. */
  public ChunkReader record(Table table, int part, List<String> columns) {
    ChunkReader reader = replay(table, part, columns);
    return reader.parsesText() ? recording(part, columns, reader, scratchFile()) : reader;
  }

  /**
   * For a pass over a few columns, before passes that need the {@code later} ones. Text is parsed
   * and kept for all of them, so its chunks go on with those.
   */
  public TableSource.Opener recordingAlso(List<String> later) {
    return (table, part, columns) -> {
      List<String> all =
          Stream.concat(
                  columns.stream(),
                  later.stream().distinct().filter(name -> !columns.contains(name)))
              .toList();
      ChunkReader reader = replay(table, part, all);
      if (reader.parsesText()) {
        return recording(part, all, reader, scratchFile());
      }
      reader.close();
      return replay(table, part, columns);
    };
  }

  private FileChannel scratchFile() {
    file = file == null ? Cache.openScratchFile() : file;
    return file;
  }

  /** Forgets all. It can be used again. */
  @Override
  public void close() {
    parts.clear();
    end.set(0);
    try (FileChannel closing = file) {
      file = null;
    } catch (IOException e) {
      throw Cache.cannotWrite(e);
    }
  }

  private void write(Chunk chunk, Stored stored, FileChannel out) {
    ChunkBytes bytes = new ChunkBytes(chunk.rows());
    stored.rows = chunk.rows();
    stored.starts = new long[1 + chunk.columns().size()];
    stored.lengths = new int[stored.starts.length];
    try {
      for (int i = 0; i < stored.starts.length; i++) {
        ByteBuffer piece = i == 0 ? bytes.of(chunk.places()) : bytes.of(chunk.column(i - 1));
        stored.lengths[i] = piece.remaining();
        stored.starts[i] = end.getAndAdd(piece.remaining());
        while (piece.hasRemaining()) {
          out.write(piece, stored.starts[i] + piece.position());
        }
      }
    } catch (IOException e) {
      throw Cache.cannotWrite(e);
    }
  }

  private ChunkReader recording(
      int part, List<String> columns, ChunkReader reader, FileChannel out) {
    List<Stored> chunks = new ArrayList<>();
    return new ChunkReader() {

      @Override
      public @Nullable Supplier<Chunk> next() {
        Supplier<Chunk> task = reader.next();
        if (task == null) {
          return null;
        }
        Stored stored = new Stored();
        chunks.add(stored);
        return () -> {
          Chunk chunk = task.get();
          write(chunk, stored, out);
          return chunk;
        };
      }

      @Override
      public double progress() {
        return reader.progress();
      }

      @Override
      public Findings finish() {
        Findings findings = reader.finish();
        parts.put(part, new Part(columns, chunks, findings));
        return findings;
      }

      @Override
      public void close() {
        reader.close();
      }
    };
  }

  private static final class Replay implements ChunkReader {
    private final Part part;
    private final FileChannel in;
    private final int[] selected;
    private int next;

    Replay(Part part, int[] selected, FileChannel in) {
      this.selected = selected;
      this.part = part;
      this.in = in;
    }

    @Override
    public @Nullable Supplier<Chunk> next() {
      if (next == part.chunks().size()) {
        return null;
      }
      Stored stored = part.chunks().get(next++);
      return () -> read(stored);
    }

    private Chunk read(Stored stored) {
      List<Values> columns = new ArrayList<>(selected.length);
      for (int column : selected) {
        columns.add(ChunkBytes.values(read(stored, column + 1), stored.rows));
      }
      return new Chunk(stored.rows, columns, ChunkBytes.places(read(stored, 0), stored.rows));
    }

    @Override
    public double progress() {
      return (double) next / Math.max(1, part.chunks().size());
    }

    @Override
    public Findings finish() {
      return part.findings();
    }

    @Override
    public void close() {}

    private ByteBuffer read(Stored stored, int piece) {
      ByteBuffer bytes = ChunkBytes.buffer(stored.lengths[piece]);
      try {
        while (bytes.hasRemaining()) {
          if (in.read(bytes, stored.starts[piece] + bytes.position()) < 0) {
            throw new EOFException("their file ends early");
          }
        }
        return bytes.flip();
      } catch (IOException e) {
        throw new LockstepException("cannot read back the parsed rows: " + e.getMessage(), e);
      }
    }
  }
}
