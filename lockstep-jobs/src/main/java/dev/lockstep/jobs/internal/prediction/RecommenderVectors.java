package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.recommend.Catalogue;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Writes the vectors of a recommender's items or users, whose products are its scores. Each returns
 * how many it wrote.
 */
public record RecommenderVectors(SavedRecommender run, Path out, boolean raw) {
  private static final int ITEMS_AT_ONCE = 1024;

  public long writeItems() {
    Catalogue catalogue = run.model().spec.catalogue();
    OutputFile.writeTable(
        out,
        run.inputs(),
        columns(run.model().events.item()),
        raw,
        sink -> {
          for (int start = 0; start < catalogue.size(); start += ITEMS_AT_ONCE) {
            int end = Math.min(catalogue.size(), start + ITEMS_AT_ONCE);
            sink.prepare(
                    rowsOf(
                        IntStream.range(start, end).mapToObj(catalogue::name).toList(),
                        run.model().itemVectors(start, end)))
                .run();
          }
        });
    return catalogue.size();
  }

  /** A user with no item that the model knows has none. */
  public long writeUsers(Consumer<Notice> notes) {
    AtomicLong written = new AtomicLong();
    AtomicLong all = new AtomicLong();
    OutputFile.writeTable(
        out,
        run.inputs(),
        columns(run.model().events.user()),
        raw,
        sink ->
            run.forEachBatch(
                LoadedRecommender.BATCH,
                users -> {
                  List<Integer> known =
                      IntStream.range(0, users.names().size())
                          .filter(i -> users.histories().get(i).items().length > 0)
                          .boxed()
                          .toList();
                  all.addAndGet(users.names().size());
                  written.addAndGet(known.size());
                  return known.isEmpty()
                      ? Scan.DONE
                      : sink.prepare(
                          rowsOf(
                              known.stream().map(users.names()::get).toList(),
                              run.model()
                                  .userVectors(
                                      known.stream().map(users.histories()::get).toList())));
                }));
    if (all.get() > written.get()) {
      notes.accept(
          Notice.info(
              "left out "
                  + Spelling.count(all.get() - written.get(), "user")
                  + " with no item that the model knows"));
    }
    return written.get();
  }

  private Map<String, Class<?>> columns(String key) {
    Map<String, Class<?>> columns = new LinkedHashMap<>(Map.of(key, String.class));
    IntStream.range(0, run.model().spec.sizes().width())
        .forEach(i -> columns.put(key + "_" + i, Double.class));
    return columns;
  }

  private Chunk rowsOf(List<String> names, float[] vectors) {
    ValuesBuilder keys = new ValuesBuilder(names.size());
    names.forEach(keys::add);
    List<Values> columns = new ArrayList<>(List.of(keys.build()));
    columns.addAll(VectorFile.columnsOf(vectors, run.model().spec.sizes().width()));
    return new Chunk(names.size(), columns, RowLocations.named(""));
  }
}
