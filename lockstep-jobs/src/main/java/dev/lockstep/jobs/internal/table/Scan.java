package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One pass over a table, on all cores. Chunks are made and cleaned in parallel, planned in order,
 * worked on in parallel, and finished in order. Only a few for each thread are in memory at a time.
 */
public final class Scan {
  /** What a thread's chunks may take of the heap. */
  private static final long BYTES_OF_THREAD = 64 << 20;

  private static final Duration LAST_TASKS = Duration.ofMinutes(1);

  /** What is done with the rows. */
  public interface Pass {
    /**
     * Is called in the order of the rows, and should be quick. The work that it returns runs on any
     * thread, and what that returns runs in order again, on the thread that called {@link #run}.
     */
    Supplier<Runnable> plan(List<Chunk> rows);
  }

  /**
   * What a pass found besides its rows.
   *
   * @param decimals as in {@link Notation}, for the columns on which all parts agree
   * @param misreadings by column, the error that it is if its values are numbers
   * @param unlabelled the rows that were dropped
   */
  public record Result(
      List<Notice> remarks,
      Map<String, String> decimals,
      Map<String, String> misreadings,
      long unlabelled) {
    /** Throws if one of these columns of numbers may have been read with the wrong decimal mark. */
    public void requireSureNumbers(Features features, @Nullable Target target) {
      List<String> numeric = new ArrayList<>();
      features.of(NumericColumn.class).forEach(column -> numeric.add(column.name()));
      Stream.ofNullable(target).map(Target::numbers).forEach(numeric::addAll);
      for (String name : numeric) {
        String misreading = misreadings.get(name);
        if (misreading != null) {
          throw new BadInputException(misreading);
        }
      }
    }
  }

  /** The last step of a pass that has none. */
  public static final Runnable DONE = () -> {};

  private final TableSource source;
  private final List<String> columns;
  private final UnaryOperator<Chunk> clean;
  private final AtomicLong unlabelled = new AtomicLong();
  private int[] labels = {};
  private IntPredicate parts = part -> true;
  private int batchRows;
  private int cores = Runtime.getRuntime().availableProcessors();

  /** The chunks have the {@code cleaned} columns, and then the {@code raw} ones. */
  Scan(TableSource source, List<String> cleaned, List<String> raw) {
    this.source = source;
    columns = Stream.concat(cleaned.stream(), raw.stream()).toList();
    clean = source.cleaning().of(cleaned);
  }

  /**
   * Drops and counts the rows that lack a label or, where {@linkplain ReadOptions#partialLabels
   * some will do}, all labels. The labels are among the cleaned columns.
   */
  public Scan labelled() {
    labels = source.table().options().labels().stream().mapToInt(columns::indexOf).toArray();
    return this;
  }

  /** Reads only these of the table's parts. */
  public Scan parts(IntPredicate wanted) {
    parts = wanted;
    return this;
  }

  /**
   * Has each plan take just so many rows, wherever files and chunks end. The last has fewer, as has
   * one of huge cells. Otherwise it takes one chunk as it comes.
   */
  public Scan inBatchesOf(int rows) {
    batchRows = rows;
    return this;
  }

  public Scan onCores(int count) {
    cores = count;
    return this;
  }

  /** How many threads will work at once. */
  public int threads() {
    return (int)
        Math.max(1, Math.min(cores, Runtime.getRuntime().maxMemory() / BYTES_OF_THREAD / 2));
  }

  /**
   * {@code verb} says what it is for, such as "encoding". No work is under way once it has ended.
   */
  public Result run(String verb, Pass pass) {
    String what = verb + " " + source.table();
    ExecutorService pool = Executors.newFixedThreadPool(threads(), Daemons.named("reader"));
    try (TableChunks chunks =
        new TableChunks(source, columns, parts, this::prepare, pool, threads() + 1)) {
      try {
        work(chunks, pass, new OrderedTasks<>(pool), what);
      } finally {
        stop(pool);
      }
      source.requireUnchanged();
      return new Result(
          chunks.remarks(), chunks.decimals(), chunks.misreadings(), unlabelled.get());
    } catch (BadInputException e) {
      source.requireUnchanged();
      throw e;
    } finally {
      source.progress().onReading(what, 1);
    }
  }

  private void work(TableChunks chunks, Pass pass, OrderedTasks<Runnable> working, String what) {
    int threads = threads();
    Batches batches = new Batches(chunks::next, batchRows);
    while (true) {
      List<Chunk> rows;
      try {
        rows = batches.next();
      } catch (BadInputException later) {
        finish(working, 0);
        throw later;
      }
      if (rows.isEmpty()) {
        finish(working, 0);
        return;
      }
      working.add(pass.plan(rows));
      // Of batches that are smaller than chunks, there must be enough while the next is awaited.
      boolean small = rows.size() <= 2 && Chunk.rowsOf(rows) == batchRows;
      finish(working, small ? 4 * threads : threads);
      source.progress().onReading(what, Math.min(chunks.progress(), Math.nextDown(1.0)));
    }
  }

  private static void finish(OrderedTasks<Runnable> working, int leaving) {
    while (working.size() > leaving) {
      working.take().run();
    }
  }

  private Chunk prepare(Chunk raw) {
    Chunk chunk = clean.apply(raw);
    if (labels.length > 0) {
      Values[] values = Arrays.stream(labels).mapToObj(chunk::column).toArray(Values[]::new);
      int least = source.table().options().partialLabels() ? 1 : labels.length;
      chunk = chunk.filter(row -> countPresent(values, row) >= least);
    }
    unlabelled.addAndGet(raw.rows() - chunk.rows());
    return chunk;
  }

  private static int countPresent(Values[] columns, int row) {
    int count = 0;
    for (Values column : columns) {
      count += column.code(row) == Values.MISSING ? 0 : 1;
    }
    return count;
  }

  /** A task may be inside the model, which the caller is about to free. */
  private static void stop(ExecutorService pool) {
    pool.shutdownNow();
    boolean interrupted = Thread.interrupted();
    try {
      pool.awaitTermination(LAST_TASKS.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
