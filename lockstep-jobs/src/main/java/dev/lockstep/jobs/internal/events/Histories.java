package dev.lockstep.jobs.internal.events;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.data.Blocks;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.recommend.RecommenderSizes;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A job's events as staged rows, which a later run of the same job finds in the cache. */
public final class Histories implements AutoCloseable {
  static final String FITTED = "fitted.json";
  static final String SUMMARY = "summary";
  static final String ITEMS = "items.safetensors";

  /**
   * What staging found.
   *
   * @param targets the events that are predicted in training
   * @param mostHidden the most items that are left out of one validating user's ranking
   * @param baseline popularity's scores on the held-out events
   */
  public record Summary(
      long events,
      long users,
      long targets,
      long mostHidden,
      Dates.Order dateOrder,
      Map<String, Double> baseline,
      List<Notice> remarks) {}

  public final RecommenderSpec spec;
  public final Notation notation;
  public final Summary summary;
  public final Dataset train;
  public final @Nullable Dataset validation;

  /** The items' columns by id, as they are stored. */
  public final @Nullable Tensors described;

  /** {@code checksum} is the table's. */
  public Histories(NextItemJob job, TableSource table, String checksum) {
    RecommenderSizes sizes = job.sizes();
    String settings =
        job.resolved().path("data").toString()
            + sizes.type()
            + sizes.maxLength()
            + job.metrics().texts()
            + job.training().seed();
    Path folder =
        Cache.get(
                FITTED + settings + table.identity(),
                draft -> HistoryStaging.write(job, table, draft))
            .folder();
    Path file = folder.resolve(FITTED);
    JsonNode json = Disk.reading(file, () -> Json.MAPPER.readTree(file.toFile()));
    Setting root = Setting.root(json, path -> file + " is damaged");
    spec = RecommenderSpec.fromJson(sizes, json, root);
    notation = Notation.of(root);
    summary = Json.MAPPER.convertValue(json.path(SUMMARY), Summary.class);
    Dataset events = Blocks.open(folder.resolve(HistoryWriter.EVENTS));
    train =
        new HistoryRows(
            Blocks.open(folder.resolve(HistoryWriter.TRAIN)), events, job, false, checksum);
    validation =
        job.validationUsers() == 0
            ? null
            : new HistoryRows(
                Blocks.open(folder.resolve(HistoryWriter.VALIDATION)), events, job, true, checksum);
    try (Scope scope = Scope.open()) {
      described =
          spec.items() == null ? null : Safetensors.read(folder.resolve(ITEMS)).map(Tensor::keep);
    }
  }

  /** A line for the user. */
  public String sizes() {
    return Spelling.count(summary.events(), "event")
        + " of "
        + Spelling.count(summary.users(), "user")
        + " and "
        + Spelling.count(spec.catalogue().size(), "item")
        + (validation == null
            ? ""
            : "; " + Spelling.count(validation.size(), "user") + " to validate on");
  }

  @Override
  public void close() {
    if (described != null) {
      described.asMap().values().forEach(Tensor::close);
    }
  }
}
