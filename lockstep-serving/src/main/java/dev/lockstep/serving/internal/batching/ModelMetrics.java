package dev.lockstep.serving.internal.batching;

import dev.lockstep.model.internal.columns.CellIssue;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What the model has been given, and how its replacements went. No label comes from a request. */
public final class ModelMetrics {
  private final Counter rows;
  private final Histogram batches;
  private final Counter loads;
  private final Gauge version;
  private final Map<CellIssue, Counter> issues = new EnumMap<>(CellIssue.class);

  public ModelMetrics(PrometheusRegistry registry) {
    rows = counter("rows", "Rows that went through the model").register(registry);
    batches =
        Histogram.builder()
            .name("lockstep_batch_rows")
            .help("Rows in one pass through the model")
            .classicOnly()
            .classicExponentialUpperBounds(1, 2, 9)
            .withoutExemplars()
            .register(registry);
    loads =
        counter("model_loads", "Models found in the run folder")
            .labelNames("result")
            .register(registry);
    loads.initLabelValues("refused");
    version =
        Gauge.builder()
            .name("lockstep_model_loaded_timestamp_seconds")
            .help("When the model that now answers was loaded")
            .labelNames("version")
            .withoutExemplars()
            .register(registry);
    Map.of(
            CellIssue.UNSEEN,
                counter("unseen_categories", "Categories that were rare or unseen in training"),
            CellIssue.OUT_OF_RANGE,
                counter("out_of_range_values", "Values outside the range of training"),
            CellIssue.INFINITE,
                counter("infinite_values", "Infinite values, which are read as missing"),
            CellIssue.TOO_LONG,
                counter("truncated_lists", "Lists with more values than max_length"))
        .forEach(
            (kind, counter) -> issues.put(kind, counter.labelNames("column").register(registry)));
    issues.put(CellIssue.LONG_HISTORY, issues.get(CellIssue.TOO_LONG));
  }

  void countBatch(int size) {
    rows.inc(size);
    batches.observe(size);
  }

  void countIssues(List<CellIssue.Rows> found) {
    for (CellIssue.Rows each : found) {
      Objects.requireNonNull(issues.get(each.kind()))
          .labelValues(each.column())
          .inc(each.rows().cardinality());
    }
  }

  /** Columns that the model lacks are forgotten, or the labels would grow with each replacement. */
  void countLoaded(ServedModel model) {
    issues
        .values()
        .forEach(counter -> counter.removeIf(labels -> model.indexOf(labels.get(0)) < 0));
    for (ServedInput column : model.columns()) {
      // A series has to start at 0 for its first increase to show.
      CellIssue likely = column.holdsIds() ? CellIssue.UNSEEN : CellIssue.OUT_OF_RANGE;
      Objects.requireNonNull(issues.get(likely)).initLabelValues(column.name());
    }
    version.clear();
    version.labelValues(model.version).set(System.currentTimeMillis() / 1e3);
    loads.labelValues("loaded").inc();
  }

  void countRefused() {
    loads.labelValues("refused").inc();
  }

  private static Counter.Builder counter(String name, String help) {
    return Counter.builder().name("lockstep_" + name + "_total").help(help).withoutExemplars();
  }
}
