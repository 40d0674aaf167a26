package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.importance.Criterion;
import dev.lockstep.jobs.internal.importance.Importances;
import dev.lockstep.jobs.internal.importance.PermutationImportance;
import dev.lockstep.jobs.internal.importance.WorkBudget;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.scoring.Scoring;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.columns.CellIssueCounts;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Measures each column's importance to a saved model, on a sample of a table's rows. */
public final class TableImportance {
  private static final double OPERATIONS = 1e12;
  private static final int LEAST_DRAWS = 64;

  /** The sample is held in memory, and a batch's size allows for that of its rows. */
  private static final int MOST_BATCHES = 20;

  private static final int MOST_DRAWS = 20_000;

  /** For all columns together. AUC keeps each answer until the end, with every class's score. */
  private static final int MOST_ANSWERS = 2_000_000;

  private final SavedRun run;
  private final ModelSpec spec;
  private final List<String> columns;
  private final int draws;

  /**
   * Unless the user has asked for so many {@code rows}, their number follows from the model's size.
   */
  public TableImportance(SavedRun run, OptionalInt rows) {
    this.run = run;
    spec = run.spec;
    columns = spec.features().names();
    draws = rows.orElseGet(this::affordableDraws);
  }

  /** By the rise of the loss or, if no row has a label, by how far the answers move. */
  public Importances measure(Consumer<Notice> notes) {
    List<String> lacking = run.source.table().lacking(spec.labelNames(), columns);
    if (lacking.isEmpty()) {
      Target target = run.target(notes);
      Scoring scoring = new Scoring(run.job);
      List<Head> heads =
          Scoring.heads(
              target,
              spec,
              label -> scoring.loss(label, spec),
              label -> scoring.metrics(target, label).stream().limit(1).toList());
      Reservoir sample = sample(target, notes);
      if (sample.size() > 0) {
        Importances found = measure(Criterion.loss(spec, heads), sample);
        Require.that(
            !Double.isNaN(found.baseline()),
            "the loss is undefined on %s of %s: each has a weight of 0 or a label that training never saw, or else the model answers NaN for one"
                .formatted(found.describeRows("row"), run.source.table()));
        notes.accept(summary("the rise of the loss", found));
        return found;
      }
    }
    String lack =
        lacking.isEmpty()
            ? " has no rows with a label"
            : " has no column " + Spelling.list(lacking.stream().map(Spelling::quote).toList());
    Importances found = measure(Criterion.movement(spec), sample(null, notes));
    notes.accept(
        Notice.warning(
            run.source.table()
                + lack
                + ", so this shows what the model reacts to, and not whether that helps it"));
    boolean weighted = DataSection.weight(run.job.get("data")) != null;
    notes.accept(
        summary((weighted ? "the unweighted" : "the") + " mean change of " + answer(), found));
    return found;
  }

  private int affordableDraws() {
    int affordable =
        WorkBudget.of(OPERATIONS, spec, run.module.module()).rowsPerColumn(columns.size());
    int held = Math.min(MOST_DRAWS, MOST_BATCHES * new Inference(spec, null).batchRows());
    int scores = run.job.get("metrics").isPresent() ? spec.outputs() : spec.labels().size();
    int ranked = MOST_ANSWERS / columns.size() / scores;
    return Math.min(held, Math.max(LEAST_DRAWS, Math.min(affordable, ranked)));
  }

  /** With a {@code target}, of the rows that have their labels. */
  private Reservoir sample(@Nullable Target target, Consumer<Notice> notes) {
    Inference inference = new Inference(spec, target);
    Reservoir sample =
        new Reservoir(spec.features(), new BatchLayout(spec.features(), target), draws);
    CellIssueCounts issues = new CellIssueCounts();
    Scan.Pass pass =
        batch ->
            () -> {
              EncodedRows rows = inference.encode(batch);
              return () -> {
                issues.add(rows.issues());
                sample.offer(rows);
              };
            };
    Scan scan = run.source.scan(inference.columns(), List.of()).inBatchesOf(inference.batchRows());
    Scan.Result result = (target == null ? scan : scan.labelled()).run("sampling", pass);
    result.requireSureNumbers(spec.features(), target);
    if (sample.size() > 0) {
      result.remarks().forEach(notes);
      TableSource.reportUnlabelled(result.unlabelled(), notes);
      issues.describe(CellIssue.values()).stream().map(Notice::info).forEach(notes);
    }
    return sample;
  }

  private Importances measure(Criterion criterion, Reservoir sample) {
    Require.that(
        sample.size() >= 2,
        "%s has %s to use, and shuffling a column takes at least 2. For one row, use predict --reasons."
            .formatted(run.source.table(), Spelling.count(sample.size(), "row")));
    int threads = run.concurrent ? Runtime.getRuntime().availableProcessors() : 1;
    UnaryOperator<Tensors> model =
        inputs -> {
          if (run.concurrent) {
            Libtorch.useThreads(1, threads);
          }
          return run.module.predict(inputs);
        };
    DoubleConsumer progress = share -> run.source.progress().onReading("shuffling columns", share);
    ExecutorService pool = Executors.newFixedThreadPool(threads, Daemons.named("explainer"));
    try {
      var subjects = List.of(new PermutationImportance.Subject(model, sample));
      return new PermutationImportance(spec, subjects, pool, progress)
          .measure(criterion, columns, draws)
          .sampledFrom(sample.offered());
    } finally {
      pool.shutdownNow();
      progress.accept(1);
    }
  }

  private String answer() {
    if (spec.labels().size() > 1) {
      return "the answers, summed over the labels,";
    }
    return spec.labels().get(0).task().hasClasses() ? "the probability" : "the prediction";
  }

  private static Notice summary(String what, Importances found) {
    String detail =
        found.rows() < found.allRows()
            ? " (--rows takes more)"
            : ", with " + Spelling.count(found.shuffles(), "shuffle");
    return Notice.info(
        "importance is %s when a column is shuffled, on %s%s"
            .formatted(what, found.describeRows("row"), detail));
  }
}
