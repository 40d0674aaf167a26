package dev.lockstep.tensor.internal.safetensors;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.tensor.internal.ElementType;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.NativeTensor;
import dev.lockstep.tensor.internal.safetensors.SafetensorsHeader.Entry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Map;

/** A safetensors file that is open for reading, so that it may be deleted meanwhile. */
public final class SafetensorsFile<T extends ElementType> implements AutoCloseable {
  private static final long PIECE_BYTES = 1 << 30;

  private final Path path;
  private final FileChannel channel;
  private final Map<String, Entry<T>> entries;

  /** Checks the header. A tensor must have one of {@code types}. */
  public SafetensorsFile(Path path, T[] types) {
    this.path = path;
    channel = Disk.reading(path, () -> FileChannel.open(path));
    try {
      entries = SafetensorsHeader.read(path, channel, types);
    } catch (IOException | BadInputException e) {
      close();
      throw e instanceof IOException failed ? Disk.cannotRead(path, failed) : (BadInputException) e;
    }
  }

  /** In the order of their bytes. */
  public Map<String, Entry<T>> entries() {
    return entries;
  }

  /** Fills a new tensor of the entry's type and shape. The bytes never pass through Java's heap. */
  public <N extends NativeTensor> N read(Entry<T> entry, N into) {
    for (long done = 0; done < entry.bytes(); done += PIECE_BYTES) {
      long end = Math.min(entry.bytes(), done + PIECE_BYTES);
      read(entry, done, Handles.bytes(Handles.memoryOf(into), done, end));
    }
    return into;
  }

  /** Fills a buffer, whose position is 0, with an entry's bytes from {@code start} on. */
  public ByteBuffer read(Entry<T> entry, long start, ByteBuffer into) {
    return Disk.reading(
        path, () -> SafetensorsHeader.readFully(channel, entry.offset() + start, into));
  }

  /** The mapping outlives this. */
  public ByteBuffer map(Entry<T> entry) throws IOException {
    return channel.map(FileChannel.MapMode.READ_ONLY, entry.offset(), entry.bytes());
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      throw Disk.cannotRead(path, e);
    }
  }
}
