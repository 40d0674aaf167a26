package dev.lockstep.jobs.internal.prediction;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.events.EventLog;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.recommend.EventColumns;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A saved recommender, with tables of events to run it on. */
public final class SavedRecommender implements AutoCloseable {
  /**
   * The users of a table that go through the model together, each with the ids of all its events,
   * or -1.
   */
  record Users(
      List<String> names, List<LoadedRecommender.UserHistory> histories, List<long[]> events) {}

  private final Setting job;
  private final ReadingProgress progress;
  private final List<Path> inputs = new ArrayList<>();
  private LoadedRecommender model;
  private @Nullable EventLog log;
  private int heldOut;

  private SavedRecommender(SavedModel saved, List<String> overrides, ReadingProgress progress) {
    this.progress = progress;
    JobText text = SavedRun.jobOf(saved, overrides);
    model = LoadedRecommender.of(saved);
    text.tree().withObjectProperty("data").put("label", model.events.item());
    job = text.root();
  }

  /** {@code overrides} change how tables are read. */
  public static SavedRecommender open(
      Path folder, List<String> overrides, ReadingProgress progress) {
    return SavedModel.read(folder, saved -> new SavedRecommender(saved, overrides, progress));
  }

  /** It does not check the folder. */
  public static boolean isIn(Path folder) {
    return ModelFiles.holdsRecommender(folder);
  }

  LoadedRecommender model() {
    return model;
  }

  Setting metrics() {
    return job.get("metrics");
  }

  /** The files that have been read. */
  List<Path> inputs() {
    return inputs;
  }

  /** Has the model know the items of a table that has a row for each. */
  public void addItems(Path file, Consumer<Notice> notes) {
    List<String> names =
        Stream.concat(Stream.of(model.events.item()), model.itemColumns().names().stream())
            .toList();
    List<Map<String, ?>> rows = new ArrayList<>();
    Scan.Pass pass =
        chunks ->
            () ->
                () -> {
                  for (int row = 0; row < chunks.get(0).rows(); row++) {
                    Map<String, @Nullable Object> cells = new HashMap<>();
                    for (int column = 0; column < names.size(); column++) {
                      cells.put(names.get(column), chunks.get(0).column(column).cell(row));
                    }
                    rows.add(cells);
                  }
                };
    Scan.Result result = source(file).scan(names, List.of()).labelled().run("reading", pass);
    result.requireSureNumbers(model.itemColumns(), null);
    result.remarks().forEach(notes);
    if (result.unlabelled() > 0) {
      notes.accept(
          Notice.warning(
              "dropped "
                  + Spelling.count(result.unlabelled(), "row")
                  + " of "
                  + file
                  + " with no value in column "
                  + Spelling.quote(model.events.item())));
    }
    try {
      replace(model.withItems(rows), notes);
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
  }

  /**
   * A model with columns of items takes up the new ones, if the table has those columns.
   *
   * @param heldOut how many of each user's last events are to be predicted, and so are no part of
   *     the history
   */
  public void readEvents(Path file, int heldOut, Consumer<Notice> notes) {
    TableSource source = source(file);
    Features items = model.spec.items();
    boolean describes =
        items != null && source.table().lacking(items.names(), model.events.names()).isEmpty();
    EventLog read =
        EventLog.read(
            source,
            EventColumns.read(job.get("data")),
            model.spec.users(),
            describes ? items : null);
    log = read;
    this.heldOut = heldOut;
    read.remarks().forEach(notes);
    List<EventLog.LoggedItem> unknown =
        read.items().stream().filter(item -> model.spec.catalogue().idOf(item.name) < 0).toList();
    if (describes && !unknown.isEmpty()) {
      if (heldOut > 0) {
        read.rewindItems(user -> user.items().length - heldOut);
      }
      replace(
          model.withItems(
              unknown.stream().map(item -> item.name).toList(), read.columnsOf(unknown)),
          notes);
    } else if (!unknown.isEmpty()) {
      long events = unknown.stream().mapToLong(EventLog.LoggedItem::events).sum();
      notes.accept(
          Notice.info(
              "passed over "
                  + Spelling.count(events, "event")
                  + " of "
                  + Spelling.count(unknown.size(), "item")
                  + " that the model does not know"));
    }
  }

  /**
   * Takes the users of the {@linkplain #readEvents events} through {@code work}, a batch at a time
   * on all cores. What it returns runs in the order of their names.
   *
   * @param size the most users in a batch
   */
  void forEachBatch(int size, Function<Users, Runnable> work) {
    long[] ids =
        requireNonNull(log).items().stream()
            .mapToLong(item -> model.spec.catalogue().idOf(item.name))
            .toArray();
    int threads = Runtime.getRuntime().availableProcessors();
    ExecutorService pool = Executors.newFixedThreadPool(threads, Daemons.named("recommender"));
    Deque<CompletableFuture<Runnable>> working = new ArrayDeque<>();
    List<EventLog.LoggedUser> batch = new ArrayList<>();
    Runnable submit =
        () -> {
          Users users = usersOf(batch, ids, heldOut);
          batch.clear();
          working.add(
              CompletableFuture.supplyAsync(
                  () -> {
                    Libtorch.useThreads(1, threads);
                    return work.apply(users);
                  },
                  pool));
        };
    try {
      requireNonNull(log)
          .forEachUser(
              user -> {
                batch.add(user);
                if (batch.size() == size) {
                  submit.run();
                }
                while (working.size() > 2 * threads) {
                  Daemons.result(working.remove()).run();
                }
              });
      submit.run();
      working.forEach(each -> Daemons.result(each).run());
    } finally {
      pool.shutdownNow();
    }
  }

  @Override
  public void close() {
    model.close();
    if (log != null) {
      log.close();
    }
  }

  private static Users usersOf(List<EventLog.LoggedUser> batch, long[] ids, int heldOut) {
    Users users = new Users(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    for (EventLog.LoggedUser user : batch) {
      long[] events = Arrays.stream(user.items()).mapToLong(item -> ids[item]).toArray();
      users.names().add(user.name());
      users.events().add(events);
      users
          .histories()
          .add(
              new LoadedRecommender.UserHistory(
                  Arrays.stream(events, 0, events.length - heldOut).filter(id -> id >= 0).toArray(),
                  user.columnsAt().apply(Math.max(0, events.length - 1 - heldOut))));
    }
    return users;
  }

  private void replace(LoadedRecommender larger, Consumer<Notice> notes) {
    notes.accept(
        Notice.info(
            "placed "
                + Spelling.count(
                    larger.spec.catalogue().size() - model.spec.catalogue().size(), "new item")
                + " by their columns"));
    model.close();
    model = larger;
  }

  private TableSource source(Path file) {
    Table table =
        Table.at(
            file, ReadOptions.read(job.get("data")).with(model.notation, FittingRules.CURRENT));
    inputs.addAll(table.files());
    return TableSource.of(table, new Cleaning(job.get("data")), progress);
  }
}
