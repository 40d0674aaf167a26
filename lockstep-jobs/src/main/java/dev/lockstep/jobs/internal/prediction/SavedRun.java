package dev.lockstep.jobs.internal.prediction;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.scoring.Scorecard;
import dev.lockstep.jobs.internal.scoring.Scoring;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.staging.NamedPictures;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.columns.CellIssueCounts;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ModulePool;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** A job's model, with a table to run it on. It streams: no table is staged or held. */
public final class SavedRun implements AutoCloseable {
  final ModelSpec spec;
  final TableSource source;
  final Setting job;
  final ModulePool module;

  /** Whether batches may go through the module on several threads at once. */
  final boolean concurrent;

  private final CellIssueCounts issues = new CellIssueCounts();
  private final String weightsChecksum;

  /** Whether the command names the weights, so that they must be there. */
  private final boolean weightIsAsked;

  private long rows;

  /**
   * What is made of a batch's outputs and labels, in a scope. What it returns runs in the rows'
   * order.
   */
  interface Receiver {
    Runnable accept(List<Chunk> rows, EncodedRows encoded, Tensors outputs, Tensors labels);
  }

  /**
   * The rows to run the model on.
   *
   * @param overrides change how they are read, such as {@code data.decimal=.}
   * @param thresholds in place of the saved ones, each {@code 0.3} or {@code LABEL=0.3}
   */
  public record Input(
      Path data, List<String> overrides, List<String> thresholds, ReadingProgress progress) {}

  /** {@code place} is a GPU or the host. */
  public static SavedRun open(Path folder, boolean trusted, Input input, int place) {
    return SavedModel.read(folder, model -> new SavedRun(model, model.spec(trusted), input, place));
  }

  private SavedRun(SavedModel model, ModelSpec spec, Input input, int place) {
    this.spec = Thresholds.ofFlags(input.thresholds(), spec.labelNames()).given(spec);
    weightsChecksum = model.checksum();
    job = jobOf(model, input.overrides()).root();
    weightIsAsked = input.overrides().stream().anyMatch(each -> each.startsWith("data.weight="));
    source = sourceOf(model, job, spec.features(), input, spec.architecture().takesPartialLabels());
    module = new LoadedModel(model, spec).modules;
    if (place != Gpus.HOST) {
      ReplicaModels.copyTo(module.module(), place);
    }
    concurrent = place == Gpus.HOST && module.isConcurrent();
  }

  /** The pictures that the input's cells name for the model in a folder. It loads no weight. */
  public static List<Path> namedPictures(Path folder, Input input) {
    return SavedModel.read(
        folder,
        model -> {
          Features features = ModelSpec.featuresOf(model.root());
          return NamedPictures.of(
                  sourceOf(model, jobOf(model, input.overrides()).root(), features, input, false),
                  features)
              .files();
        });
  }

  static JobText jobOf(SavedModel model, List<String> overrides) {
    model.root().get("job").get("data").require().keys();
    ObjectNode saved = (ObjectNode) model.description().path("job").deepCopy();
    // Another file may have fewer lines above its data, and its first rows would vanish.
    saved.withObjectProperty("data").remove("skip");
    JobText text =
        new JobText(model.weights().resolveSibling(ModelFiles.DESCRIPTION).toString(), saved);
    for (String override : overrides) {
      Require.that(
          (model.isRecommender() && override.startsWith("data.order="))
              || override.matches(
                  "(?s)(metrics|data\\.(weight|names|separator|decimal|encoding|skip|missing|label_map|columns\\..*\\.missing))(\\..*)?=.*"),
          "--set "
              + override
              + ": only metrics, data.weight and the keys for reading files can change after training");
      text.set(override);
    }
    return text;
  }

  private static TableSource sourceOf(
      SavedModel model, Setting job, Features features, Input input, boolean partialLabels) {
    ReadOptions options =
        ReadOptions.read(job.get("data"))
            .withPartialLabels(partialLabels)
            .with(Notation.of(model.root()), FittingRules.CURRENT);
    Table table = Table.at(input.data(), options);
    List<ImageColumn> pictures = features.of(ImageColumn.class);
    if (table.holdsPictures() && pictures.size() == 1) {
      table = table.with(options.naming(pictures.get(0).name()));
    }
    return TableSource.of(table, new Cleaning(job.get("data")), input.progress());
  }

  /**
   * Scores every labelled row: {@code loss} and the metrics, and each again for a constant
   * predictor. All ranks call it, and each takes a share.
   */
  public Map<String, Double> evaluate(Group ranks, Consumer<Notice> notes) {
    Target target = target(notes);
    Scorecard card = new Scorecard(spec, new Scoring(job).heads(target, spec));
    ranks.detector().setTimeout(FolderRun.STAGING);
    List<Long> sizes = source.table().files().stream().map(file -> file.toFile().length()).toList();
    ranks.agree(Map.of("the model", weightsChecksum, "the sizes of the files", sizes.toString()));
    long unlabelled = ranks.interruptibly(() -> scoreShare(ranks, target, card, notes));
    Packet own =
        ranks.size() > 1 ? card.write(new Packet()).put(rows).put(unlabelled) : new Packet();
    List<byte[]> all = ranks.gather("the scores", issues.write(own).bytes());
    for (int rank = 0; rank < all.size(); rank++) {
      if (rank != ranks.rank()) {
        Packet.Reader other = new Packet.Reader(all.get(rank));
        card.merge(other);
        rows += other.whole();
        unlabelled += other.whole();
        issues.merge(other);
      }
    }
    TableSource.reportUnlabelled(unlabelled, notes);
    reportCellIssues(notes);
    Require.that(rows > 0, source.table() + " has no rows with a label");
    issues.requireWeight(source.table(), rows);
    Thresholds.describe(spec, notes);
    Map<String, Double> values = card.ofModel();
    card.warning(values).ifPresent(notes);
    card.ofConstant().forEach((name, value) -> values.put(Scorecard.CONSTANT + name, value));
    return values;
  }

  /** What these rows are scored against. Rows to test on often lack the weights of training. */
  Target target(Consumer<Notice> notes) {
    boolean partial = spec.architecture().takesPartialLabels();
    Target unweighted =
        new Target(spec.labels(), DataSection.group(job.get("data")), null, partial);
    String weight = DataSection.weight(job.get("data"));
    if (weight == null) {
      return unweighted;
    }
    List<String> others = new Inference(spec, unweighted).columns();
    if (weightIsAsked || source.table().lacking(List.of(weight), others).isEmpty()) {
      notes.accept(Notice.info("rows count by their weights in column " + Spelling.quote(weight)));
      return new Target(spec.labels(), unweighted.group(), weight, partial);
    }
    String lack = source.table() + " has no column " + Spelling.quote(weight) + " of weights";
    notes.accept(Notice.warning(lack + ", so every row counts once"));
    return unweighted;
  }

  /** How many rows have been read. */
  public long rows() {
    return rows;
  }

  @Override
  public void close() {
    module.close();
  }

  /**
   * Takes all rows through the model. Their chunks have the features, and then the {@code kept}
   * columns.
   */
  void predict(
      UnaryOperator<Tensors> model,
      List<String> kept,
      int mostBatchRows,
      Consumer<Notice> notes,
      Receiver receiver) {
    Inference inference = new Inference(spec, null);
    Scan scan =
        source
            .scan(inference.columns(), kept)
            .inBatchesOf(Math.min(mostBatchRows, inference.batchRows()));
    infer(model, scan, inference, "predicting", batch -> true, receiver).remarks().forEach(notes);
    reportCellIssues(notes);
  }

  /**
   * Ranks divide the files or, with too few of those, the batches. Returns how many rows of this
   * share have no label.
   */
  private long scoreShare(Group ranks, Target target, Scorecard card, Consumer<Notice> notes) {
    boolean byFile = source.table().partBytes().size() >= 2 * ranks.size();
    Inference inference = new Inference(spec, target);
    LongPredicate own = index -> index % ranks.size() == ranks.rank();
    Scan scan =
        source.scan(inference.columns(), List.of()).labelled().inBatchesOf(inference.batchRows());
    scan.parts(part -> !byFile || own.test(part));
    if (ranks.size() > 1) {
      Libtorch.useThreads(ranks.session().cores(), 1);
      scan.onCores(ranks.session().cores());
    }
    Receiver score =
        (batch, encoded, outputs, labels) ->
            scoring(card, outputs.map(Tensor::keep), labels.map(Tensor::keep));
    Scan.Result result =
        infer(module::predict, scan, inference, "scoring", byFile ? batch -> true : own, score);
    result.remarks().forEach(notes);
    return byFile || ranks.rank() == 0 ? result.unlabelled() : 0;
  }

  private static Runnable scoring(Scorecard card, Tensors outputs, Tensors labels) {
    return () -> {
      try (Scope scope = Scope.open()) {
        card.add(outputs, labels);
      } finally {
        Stream.of(outputs, labels).forEach(kept -> kept.asMap().values().forEach(Tensor::close));
      }
    };
  }

  /**
   * Batches are the same rows in any format and on any number of cores, and so are the answers'
   * bits. A module that takes one caller at a time runs on this thread, with all cores for each
   * batch.
   */
  private Scan.Result infer(
      UnaryOperator<Tensors> model,
      Scan scan,
      Inference inference,
      String verb,
      LongPredicate own,
      Receiver receiver) {
    AtomicLong batches = new AtomicLong();
    Function<List<Chunk>, Runnable> work =
        batch -> {
          EncodedRows encoded = inference.encode(batch);
          BiFunction<Tensors, Tensors, Runnable> receive =
              (outputs, labels) -> receiver.accept(batch, encoded, outputs, labels);
          Supplier<Runnable> forward = () -> inference.run(encoded, model, receive);
          Runnable answered =
              concurrent ? alone(forward, scan.threads()) : () -> forward.get().run();
          return () -> {
            issues.add(encoded.issues());
            rows += encoded.rows();
            answered.run();
          };
        };
    Scan.Pass pass =
        batch -> own.test(batches.getAndIncrement()) ? () -> work.apply(batch) : () -> Scan.DONE;
    Scan.Result result = scan.run(verb, pass);
    result.requireSureNumbers(spec.features(), inference.target());
    return result;
  }

  /** On one core, as one of so many threads. */
  private static Runnable alone(Supplier<Runnable> forward, int threads) {
    Libtorch.useThreads(1, threads);
    return forward.get();
  }

  private void reportCellIssues(Consumer<Notice> notes) {
    issues.describe(CellIssue.values()).stream().map(Notice::info).forEach(notes);
  }
}
