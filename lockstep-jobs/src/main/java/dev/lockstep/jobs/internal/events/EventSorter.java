package dev.lockstep.jobs.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.recommend.EventTime;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Sorts events by user and then by time, in files where memory is too small. Those that tie keep
 * their order.
 */
final class EventSorter implements AutoCloseable {
  /** What an event takes of the heap besides its user's name and columns. */
  private static final int BYTES_OF_EVENT = 120;

  private static final Comparator<Event> ORDER =
      Comparator.comparing(Event::user).thenComparing(Event::time);

  /** {@code columns} are the user's, {@linkplain EncodedRows#pack packed}. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Event(String user, EventTime time, int item, byte[] columns) {}

  private record Run(FileChannel file, int events) {}

  /** The next event of the run at this place, and the rest. */
  private record Head(Event event, int place, Iterator<Event> rest) {}

  private final long mostBytes;
  private final List<Event> held = new ArrayList<>();
  private final List<Run> runs = new ArrayList<>();
  private long bytes;

  EventSorter(long mostBytes) {
    this.mostBytes = mostBytes;
  }

  void add(Event event) {
    held.add(event);
    bytes += BYTES_OF_EVENT + event.user().length() + event.columns().length;
    if (bytes > mostBytes) {
      spill();
    }
  }

  /** It may be called again. */
  void forEach(Consumer<Event> visitor) {
    held.sort(ORDER);
    PriorityQueue<Head> heads =
        new PriorityQueue<>(Comparator.comparing(Head::event, ORDER).thenComparingInt(Head::place));
    List<Iterator<Event>> all =
        Stream.concat(runs.stream().map(EventSorter::reading), Stream.of(held.iterator())).toList();
    IntStream.range(0, all.size())
        .filter(i -> all.get(i).hasNext())
        .forEach(i -> heads.add(new Head(all.get(i).next(), i, all.get(i))));
    while (!heads.isEmpty()) {
      Head first = heads.remove();
      visitor.accept(first.event());
      if (first.rest().hasNext()) {
        heads.add(new Head(first.rest().next(), first.place(), first.rest()));
      }
    }
  }

  @Override
  public void close() {
    try {
      for (Run run : runs) {
        run.file().close();
      }
    } catch (IOException e) {
      throw Cache.cannotWrite(e);
    }
  }

  private void spill() {
    held.sort(ORDER);
    FileChannel file = Cache.openScratchFile();
    runs.add(new Run(file, held.size()));
    try {
      DataOutputStream out =
          new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file), 1 << 16));
      for (Event event : held) {
        writeBytes(event.user().getBytes(UTF_8), out);
        out.writeDouble(event.time().coarse());
        out.writeLong(event.time().fine());
        out.writeBoolean(event.time().dated());
        out.writeInt(event.item());
        writeBytes(event.columns(), out);
      }
      out.flush();
    } catch (IOException e) {
      throw Cache.cannotWrite(e);
    }
    held.clear();
    bytes = 0;
  }

  private static void writeBytes(byte[] bytes, DataOutputStream out) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static Iterator<Event> reading(Run run) {
    try {
      DataInputStream in =
          new DataInputStream(
              new BufferedInputStream(Channels.newInputStream(run.file().position(0)), 1 << 16));
      return Stream.generate(() -> read(in)).limit(run.events()).iterator();
    } catch (IOException e) {
      throw Cache.cannotWrite(e);
    }
  }

  private static Event read(DataInputStream in) {
    try {
      return new Event(
          new String(in.readNBytes(in.readInt()), UTF_8),
          new EventTime(in.readDouble(), in.readLong(), in.readBoolean()),
          in.readInt(),
          in.readNBytes(in.readInt()));
    } catch (IOException e) {
      throw Cache.cannotWrite(e);
    }
  }
}
