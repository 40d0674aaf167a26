package dev.lockstep.jobs.internal.events;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.recommend.Catalogue;
import dev.lockstep.model.internal.recommend.Popularity;
import dev.lockstep.model.internal.recommend.RankMetric;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Takes a job's events to the files of {@link Histories}. */
final class HistoryStaging {
  /** If more of the held-out events than this repeat an item, the user is told. */
  private static final double MANY_REPEATS = 0.2;

  private final NextItemJob job;
  private final EventLog log;
  private final List<Notice> remarks;
  private final HistoryWriter writer;

  /** By id. */
  private final List<EventLog.LoggedItem> items;

  private final long[] trainedCounts;
  private final List<long[]> heldOut = new ArrayList<>();
  private long targets;

  private HistoryStaging(
      NextItemJob job, EventLog log, HistoryWriter writer, List<Notice> remarks) {
    this.job = job;
    this.log = log;
    this.writer = writer;
    this.remarks = remarks;
    items =
        log.items().stream()
            .sorted(
                Comparator.<EventLog.LoggedItem>comparingLong(item -> -item.events)
                    .thenComparing(item -> item.name))
            .toList();
    trainedCounts = new long[items.size()];
  }

  static void write(NextItemJob job, TableSource table, Path folder) {
    List<Notice> remarks = new ArrayList<>();
    TowerColumns columns = TowerColumns.fit(job, table, remarks::add);
    try (EventLog log = EventLog.read(table, job.events(), columns.users(), columns.items())) {
      remarks.addAll(log.remarks());
      HistoryStaging staging =
          new HistoryStaging(job, log, new HistoryWriter(folder, columns.users()), remarks);
      Histories.Summary summary = staging.writeHistories(table);
      if (columns.items() != null) {
        staging.writeItems(columns.items(), folder.resolve(Histories.ITEMS));
      }
      Catalogue catalogue =
          new Catalogue(
              staging.items.stream().map(item -> item.name).toList(),
              staging.items.stream().mapToLong(item -> item.events).toArray());
      ObjectNode json =
          columns
              .notation()
              .addTo(
                  new RecommenderSpec(job.sizes(), catalogue, columns.users(), columns.items())
                      .toJson());
      json.set(Histories.SUMMARY, Json.MAPPER.valueToTree(summary));
      Disk.publish(
          folder.resolve(Histories.FITTED), draft -> Json.MAPPER.writeValue(draft.toFile(), json));
    }
  }

  private Histories.Summary writeHistories(TableSource table) {
    int[] ids = new int[items.size()];
    IntStream.range(0, ids.length).forEach(id -> ids[items.get(id).number] = id);
    EventHoldOut split = new EventHoldOut(job, log);
    log.forEachUser(
        user ->
            add(user, Arrays.stream(user.items()).mapToLong(item -> ids[item]).toArray(), split));
    writer.finish();
    if (job.validationUsers() > 0) {
      log.rewindItems(split::trained);
    }
    Require.that(
        items.size() > 1, table.table() + " has only one item, so there is nothing to rank");
    Require.that(
        targets > 0,
        table.table()
            + " has no user with two events to learn from"
            + (job.data().heldOut() > 0
                ? " before the latest period"
                : ". Is data.user the right column?"));
    Require.that(
        job.validationUsers() == 0 || !heldOut.isEmpty(),
        table.table()
            + " has no user with an event to hold out after those to train on. Set data.validation to 0.");
    long mostHidden =
        job.events().repeats()
            ? 0
            : heldOut.stream()
                .mapToLong(
                    history -> Arrays.stream(history, 0, history.length - 1).distinct().count())
                .max()
                .orElse(0);
    return new Histories.Summary(
        log.count(), split.users, targets, mostHidden, log.dateOrder(), baseline(), remarks);
  }

  /** Windows end at the last event, and each starts with the last event of the one before it. */
  private void add(EventLog.LoggedUser user, long[] history, EventHoldOut split) {
    int trained = split.trained(user);
    writer.add(history);
    Arrays.stream(history, 0, trained).forEach(id -> trainedCounts[(int) id]++);
    int most = job.sizes().maxLength();
    for (int end = trained; end > 1; end -= most) {
      int start = Math.max(0, end - most - 1);
      // A later event's columns may tell what the user has done by then.
      writer.train.add(start, end, user.columnsAt().apply(start));
    }
    targets += Math.max(0, trained - 1);
    if (split.validates(user)) {
      writer.validation.add(0, trained + 1, user.columnsAt().apply(trained - 1));
      heldOut.add(Arrays.copyOf(history, trained + 1));
    }
  }

  /** Popularity's scores on the held-out events. */
  private Map<String, Double> baseline() {
    Popularity popularity =
        new Popularity(items.size(), id -> trainedCounts[id], id -> items.get(id).name);
    List<RankMetric> metrics =
        heldOut.isEmpty() ? List.of() : RankMetric.read(job.metrics(), items.size());
    List<RankMetric.Tally> tallies = metrics.stream().map(RankMetric::newState).toList();
    long repeats = 0;
    for (long[] history : heldOut) {
      long target = history[history.length - 1];
      long[] hidden = Arrays.copyOf(history, job.events().repeats() ? 0 : history.length - 1);
      repeats += Arrays.stream(hidden).anyMatch(id -> id == target) ? 1 : 0;
      popularity.score(target, hidden, tallies);
    }
    if (repeats > MANY_REPEATS * heldOut.size()) {
      remarks.add(
          Notice.warning(
              100 * repeats / heldOut.size()
                  + "% of the held-out events are of an item that the user has had, which is never recommended and counts as a miss. To allow it, set data.repeats to true."));
    }
    Map<String, Double> scores = new LinkedHashMap<>();
    IntStream.range(0, metrics.size())
        .forEach(i -> scores.put(metrics.get(i).name(), tallies.get(i).value()));
    return scores;
  }

  /** Each step reads those of many items, so the padding that no item fills is cut off. */
  private void writeItems(Features columns, Path file) {
    try (Scope scope = Scope.open()) {
      Tensors all = log.columnsOf(items).toBatch().inputs();
      for (Column column : columns.columns()) {
        if (column.role().holdsIds && column.role() != Column.Role.CATEGORY) {
          Tensor ids = all.get(column.input());
          all =
              all.with(
                  column.input(),
                  ids.narrow(1, 0, Math.max(1, (long) ids.ge(0).sum(1).max().item())).contiguous());
        }
      }
      Safetensors.write(file, all);
    }
  }
}
