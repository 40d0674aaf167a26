package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.recommend.Catalogue;
import dev.lockstep.model.internal.recommend.ScoredItem;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes each user's best items, a row for each: the user, its rank from 1, the item and its score.
 */
public final class RecommendationFile {
  private RecommendationFile() {}

  /** {@code repeats} is null for the job's own choice. Returns the number of users. */
  public static long write(
      SavedRecommender run,
      Path out,
      boolean raw,
      int top,
      @Nullable Boolean repeats,
      Consumer<Notice> notes) {
    LoadedRecommender model = run.model();
    Map<String, Class<?>> columns = new LinkedHashMap<>();
    Iterator<Class<?>> types =
        List.<Class<?>>of(String.class, Long.class, String.class, Double.class).iterator();
    model.events.recommendationColumns().forEach(name -> columns.put(name, types.next()));
    AtomicLong all = new AtomicLong();
    AtomicLong cold = new AtomicLong();
    OutputFile.writeTable(
        out,
        run.inputs(),
        columns,
        raw,
        sink ->
            run.forEachBatch(
                model.batchFor(top),
                users -> {
                  all.addAndGet(users.names().size());
                  cold.addAndGet(
                      users.histories().stream().filter(user -> user.items().length == 0).count());
                  List<List<ScoredItem>> found =
                      model.recommend(
                          users.histories(),
                          top,
                          repeats == null ? model.events.repeats() : repeats);
                  Chunk rows = rowsOf(users.names(), found, model.spec.catalogue());
                  return rows.rows() == 0 ? Scan.DONE : sink.prepare(rows);
                }));
    if (cold.get() > 0) {
      notes.accept(
          Notice.info(
              "gave popular items to "
                  + Spelling.count(cold.get(), "user")
                  + " with no item that the model knows"));
    }
    return all.get();
  }

  private static Chunk rowsOf(
      List<String> users, List<List<ScoredItem>> found, Catalogue catalogue) {
    int rows = found.stream().mapToInt(List::size).sum();
    List<ValuesBuilder> columns = Stream.generate(() -> new ValuesBuilder(rows)).limit(4).toList();
    for (int user = 0; user < users.size(); user++) {
      long rank = 0;
      for (ScoredItem item : found.get(user)) {
        columns.get(0).add(users.get(user));
        columns.get(1).addWhole(++rank);
        columns.get(2).add(catalogue.name(item.id()));
        columns.get(3).addDouble(item.score());
      }
    }
    return new Chunk(
        rows, columns.stream().map(ValuesBuilder::build).toList(), RowLocations.named(""));
  }
}
