package dev.lockstep.jobs.internal.events;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.recommend.EventColumns;
import dev.lockstep.model.internal.recommend.EventTime;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table of events, read once and then given by user. Only its items are held in memory. */
public final class EventLog implements AutoCloseable {
  private static final long MOST_SORTED_BYTES = 64 << 20;
  private static final byte[] NONE = {};

  /** One of the table's items. */
  public static final class LoggedItem {
    public final String name;
    final int number;
    long events;
    private @Nullable EventTime latest;
    private byte[] columns = NONE;
    private boolean changes;

    private LoggedItem(String name, int number) {
      this.name = name;
      this.number = number;
    }

    public long events() {
      return events;
    }

    private void describe(EventTime time, byte[] own) {
      changes |= latest != null && !Arrays.equals(columns, own);
      if (latest == null || latest.compareTo(time) <= 0) {
        latest = time;
        columns = own;
      }
    }
  }

  /**
   * One user's events, oldest first.
   *
   * @param items places among the log's {@link #items}
   * @param columnsAt the user's columns in the event at a place, if there are any
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record LoggedUser(
      String name, int[] items, double[] times, IntFunction<@Nullable EncodedRows> columnsAt) {
    /** As the latest event has them. */
    public @Nullable EncodedRows columns() {
      return columnsAt.apply(items.length - 1);
    }
  }

  /** An event with its encoded columns, of the user and of the item. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record EventRow(String user, String item, EventTime time, byte[] ofUser, byte[] ofItem) {}

  /** One event of an item. */
  private record Sighting(String user, double time, boolean heldOut) {
    Sighting better(Sighting other) {
      if (heldOut != other.heldOut) {
        return heldOut ? other : this;
      }
      return (other.time < time) == heldOut ? other : this;
    }
  }

  private final TableSource source;
  private final DateOrder order;
  private final EventColumns events;
  private final @Nullable Features ofUsers;
  private final @Nullable Features ofItems;
  private final @Nullable BatchLayout userLayout;
  private final @Nullable BatchLayout itemLayout;
  private final Map<String, LoggedItem> items = new LinkedHashMap<>();
  private final EventSorter sorter;

  private final List<Notice> remarks = new ArrayList<>();
  private @Nullable Boolean dated;
  private long count;

  private EventLog(
      TableSource source,
      EventColumns events,
      @Nullable Features ofUsers,
      @Nullable Features ofItems) {
    this.source = source;
    order = new DateOrder(source, events);
    this.events = events;
    this.ofUsers = ofUsers;
    this.ofItems = ofItems;
    userLayout = ofUsers == null ? null : new BatchLayout(ofUsers, null);
    itemLayout = ofItems == null ? null : new BatchLayout(ofItems, null);
    sorter = new EventSorter(Math.min(MOST_SORTED_BYTES, Runtime.getRuntime().maxMemory() / 8));
  }

  /** With the columns of users and of items that are given. */
  public static EventLog read(
      TableSource source,
      EventColumns events,
      @Nullable Features ofUsers,
      @Nullable Features ofItems) {
    EventLog log = new EventLog(source, events, ofUsers, ofItems);
    try {
      log.fill();
      return log;
    } catch (RuntimeException e) {
      log.close();
      throw e;
    }
  }

  /** In the order of their first rows. */
  public List<LoggedItem> items() {
    return List.copyOf(items.values());
  }

  /** As each one's latest event has them, unless they were {@linkplain #rewindItems rewound}. */
  public EncodedRows columnsOf(List<LoggedItem> some) {
    EncodedRows all = new EncodedRows(requireNonNull(itemLayout), some.size());
    some.forEach(
        item ->
            all.add(
                EncodedRows.unpack(requireNonNull(itemLayout), ByteBuffer.wrap(item.columns), 1),
                0,
                1));
    return all;
  }

  /**
   * Gives each item the columns of its latest event that is not held out, or else of its first,
   * since those of a held-out event may tell what is about to happen. The table is read again only
   * if that can change any.
   *
   * @param kept how many of a user's first events are not held out
   */
  public void rewindItems(ToIntFunction<LoggedUser> kept) {
    List<LoggedItem> all = items();
    if (all.stream().noneMatch(item -> item.changes)) {
      return;
    }
    Map<String, Sighting> chosen = new HashMap<>();
    forEachUser(
        user -> {
          int known = kept.applyAsInt(user);
          for (int at = 0; at < user.items().length; at++) {
            LoggedItem item = all.get(user.items()[at]);
            if (item.changes) {
              chosen.merge(
                  item.name,
                  new Sighting(user.name(), user.times()[at], at >= known),
                  Sighting::better);
            }
          }
        });
    scan(
        "reading the items of",
        new long[events.names().size()],
        row -> {
          Sighting own = chosen.get(row.item());
          if (own != null && own.user().equals(row.user()) && own.time() == row.time().coarse()) {
            requireNonNull(items.get(row.item())).columns = row.ofItem();
          }
        });
  }

  /** Of the day and the month. It is unknown if no date has needed it. */
  Dates.Order dateOrder() {
    return order.soFar();
  }

  public long count() {
    return count;
  }

  /** What the user is to hear of the reading. */
  public List<Notice> remarks() {
    return remarks;
  }

  /** In the order of their names. It may be called again. */
  public void forEachUser(Consumer<LoggedUser> visitor) {
    List<EventSorter.Event> own = new ArrayList<>();
    Runnable finish =
        () -> {
          visitor.accept(userOf(own));
          own.clear();
        };
    sorter.forEach(
        event -> {
          if (!own.isEmpty() && !own.get(0).user().equals(event.user())) {
            finish.run();
          }
          own.add(event);
        });
    finish.run();
  }

  @Override
  public void close() {
    sorter.close();
  }

  private LoggedUser userOf(List<EventSorter.Event> own) {
    List<EventSorter.Event> kept = List.copyOf(own);
    return new LoggedUser(
        own.get(0).user(),
        own.stream().mapToInt(EventSorter.Event::item).toArray(),
        own.stream().mapToDouble(event -> event.time().coarse()).toArray(),
        place ->
            userLayout == null
                ? null
                : EncodedRows.unpack(userLayout, ByteBuffer.wrap(kept.get(place).columns()), 1));
  }

  private void fill() {
    long[] dropped = new long[events.names().size()];
    Scan.Result result = scan("sorting the events of", dropped, this::add);
    Stream.of(ofUsers, ofItems)
        .filter(Objects::nonNull)
        .forEach(some -> result.requireSureNumbers(some, null));
    remarks.addAll(result.remarks());
    for (int i = 0; i < dropped.length; i++) {
      if (dropped[i] > 0) {
        remarks.add(
            Notice.warning(
                "dropped "
                    + Spelling.count(dropped[i], "event")
                    + " with no value in column "
                    + Spelling.quote(events.names().get(i))));
      }
    }
    Require.that(count > 0, source.table() + " has no event with a user, an item and a time");
  }

  private void add(EventRow row) {
    LoggedItem item = items.computeIfAbsent(row.item(), name -> new LoggedItem(name, items.size()));
    item.events++;
    if (itemLayout != null) {
      item.describe(row.time(), row.ofItem());
    }
    sorter.add(new EventSorter.Event(row.user(), row.time(), item.number, row.ofUser()));
    count++;
  }

  /** {@code dropped} counts the events that lack a user, an item or a time. */
  private Scan.Result scan(String doing, long[] dropped, Consumer<EventRow> inOrder) {
    List<String> columns = new ArrayList<>(events.names());
    Stream.of(ofUsers, ofItems)
        .filter(Objects::nonNull)
        .forEach(some -> columns.addAll(some.names()));
    return source
        .scan(columns, List.of())
        .run(doing, rows -> () -> parse(rows.get(0), dropped, inOrder));
  }

  /** On any thread. What it returns runs in the order of the rows. */
  private Runnable parse(Chunk all, long[] dropped, Consumer<EventRow> inOrder) {
    long[] lacking = new long[dropped.length];
    Chunk chunk =
        all.filter(
            row -> {
              for (int column = 0; column < lacking.length; column++) {
                if (all.column(column).code(row) == Values.MISSING) {
                  lacking[column]++;
                  return false;
                }
              }
              return true;
            });
    List<String> users = keys(chunk.column(0));
    List<String> names = keys(chunk.column(1));
    List<EventTime> times =
        IntStream.range(0, chunk.rows()).mapToObj(row -> timeOf(chunk, row)).toList();
    IntFunction<byte[]> ofUser = packed(chunk, userLayout, dropped.length);
    IntFunction<byte[]> ofItem =
        packed(
            chunk, itemLayout, dropped.length + (ofUsers == null ? 0 : ofUsers.columns().size()));
    return () -> {
      Arrays.setAll(dropped, i -> dropped[i] + lacking[i]);
      for (int row = 0; row < chunk.rows(); row++) {
        EventTime time = times.get(row);
        if (dated != null && dated != time.dated()) {
          throw new BadCell(events.time(), "mixes dates and numbers").at(chunk.places().of(row));
        }
        dated = time.dated();
        inOrder.accept(
            new EventRow(
                users.get(row), names.get(row), time, ofUser.apply(row), ofItem.apply(row)));
      }
    };
  }

  private EventTime timeOf(Chunk chunk, int row) {
    try {
      return EventTime.read(events.time(), requireNonNull(chunk.column(2).cell(row)), order);
    } catch (BadCell e) {
      throw e.at(chunk.places().of(row));
    }
  }

  private static List<String> keys(Values values) {
    return IntStream.range(0, values.size())
        .mapToObj(row -> Cells.key(requireNonNull(values.cell(row))))
        .toList();
  }

  /** By row, the encoded columns that start at this place in the chunk. */
  private static IntFunction<byte[]> packed(Chunk chunk, @Nullable BatchLayout layout, int first) {
    if (layout == null) {
      return row -> NONE;
    }
    EncodedRows all =
        EncodedRows.of(
            layout, List.of(chunk.with(chunk.columns().subList(first, chunk.columns().size()))));
    return row -> {
      EncodedRows one = new EncodedRows(layout, 1);
      one.add(all, row, 1);
      return one.pack().array();
    };
  }
}
