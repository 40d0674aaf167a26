package dev.lockstep.serving.internal.batching;

import static java.util.Objects.requireNonNull;

import dev.lockstep.jobs.internal.prediction.ReasonColumns;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A job's model that answers each row with its labels: the columns of {@code predict}. */
final class ServedPredictor extends ServedModel {
  /** A query's turn ends with the picture whose decoding takes it past this. */
  private static final Duration DECODING_TURN = Duration.ofMillis(100);

  /** What a pass may spend in the networks of texts and pictures: about a second of one core. */
  private static final double PASS_OPERATIONS = 5e10;

  private final ModelSpec spec;
  private final boolean takesPictures;
  private final LoadedModel loaded;
  private final int batchRows;
  private final List<List<Label.AnswerColumn>> usualColumns;
  private final List<List<Label.AnswerColumn>> allColumns;

  ServedPredictor(SavedModel saved, ModelSpec spec, Consumer<ServedModel> whenUnused) {
    super(
        saved,
        saved.root().get("job").get("data"),
        spec.features().columns().stream().map(ServedInput::of).toList(),
        whenUnused);
    this.spec = spec;
    takesPictures = !spec.features().of(ImageColumn.class).isEmpty();
    usualColumns = spec.answerColumns(false);
    allColumns = spec.answerColumns(true);
    loaded = new LoadedModel(saved, spec);
    double operations =
        spec.features().of(EmbeddedColumn.class).stream()
            .mapToDouble(EmbeddedColumn::operations)
            .sum();
    int held = Math.min(MOST_BATCH_ROWS, loaded.inference.batchRows());
    batchRows =
        Integer.highestOneBit((int) Math.max(1, Math.min(held, PASS_OPERATIONS / operations)));
  }

  @Override
  public AnswerTable tableFor(AnswerRequest asked) {
    if (asked.allProbabilities() && !hasClasses()) {
      throw Refusal.badRequest("all_probabilities needs classes, and this model is a regression");
    } else if (asked.top() > 0 || asked.repeats() != null) {
      throw Refusal.badRequest("top and repeats are for a recommender");
    }
    int reasons = Math.min(asked.reasons(), columns().size());
    AnswerTable table =
        new AnswerTable(new AnswerRequest(asked.allProbabilities(), reasons, 0, null));
    for (List<Label.AnswerColumn> columns : answerColumns(table)) {
      columns.forEach(column -> table.declare(column.name(), column.type()));
    }
    for (Label label : spec.labels()) {
      ReasonColumns.declare(reasons, spec.suffix(label), table::declare);
    }
    return table;
  }

  @Override
  public boolean hasClasses() {
    return spec.labels().stream().anyMatch(label -> label.task().hasClasses());
  }

  @Override
  Pass newPass() {
    return new LabelPass();
  }

  @Override
  int batchRows() {
    return batchRows;
  }

  @Override
  boolean isUserCode() {
    return spec.architecture().isUserCode();
  }

  @Override
  Module module() {
    return loaded.modules.module();
  }

  /** It then has plans for every batch. */
  @Override
  void warmUp(Path folder, int threads) {
    loaded.modules.warmUp(threads, () -> answerTypicalRows(folder));
  }

  @Override
  void free() {
    loaded.modules.close();
  }

  private record Added(Chunk rows, AnswerTable answers, int first) {}

  private final class LabelPass implements Pass {
    private final List<Added> queries = new ArrayList<>();
    private final List<EncodedRows> parts = new ArrayList<>();
    private LoadedModel.@Nullable Answered answered;
    private int count;

    @Override
    public Taken add(Chunk offered, AnswerTable answers) {
      List<EncodedRows> encoded =
          takesPictures ? decodeSome(offered) : List.of(loaded.encode(offered));
      Chunk rows = takesPictures ? offered.slice(0, encoded.size()) : offered;
      parts.addAll(encoded);
      queries.add(new Added(rows, answers, count));
      count += rows.rows();
      return new Taken(
          rows,
          takesPictures
              ? encoded.stream().flatMap(row -> row.issues().stream()).toList()
              : encoded.get(0).issues());
    }

    /** A query with reasons has its passes to itself. */
    @Override
    public void run() {
      answered = answer(loaded.inference.join(parts), queries.get(0).answers().request.reasons());
    }

    @Override
    public void deliver(int place) {
      Added query = queries.get(place);
      LoadedModel.Answered batch = requireNonNull(answered);
      List<List<Label.AnswerColumn>> byLabel = answerColumns(query.answers());
      Iterator<ValuesBuilder> next = query.answers().cells();
      for (int label = 0; label < byLabel.size(); label++) {
        List<double[]> answers =
            batch.byLabel().get(label).subList(query.first(), query.first() + query.rows().rows());
        for (int row = 0; row < answers.size(); row++) {
          if (!isFinite(answers.get(row))) {
            throw Refusal.badRequest(
                query.rows().places().of(row)
                    + ": the model's answer is not finite. Is a value far too large?");
          }
        }
        for (Label.AnswerColumn column : byLabel.get(label)) {
          ValuesBuilder out = next.next();
          answers.forEach(answer -> column.cell().accept(answer, out));
        }
      }
      ReasonColumns.append(query.answers().request.reasons(), batch.effects(), next);
    }
  }

  /** A row at a time, since a file of a few kilobytes may take a second to decode. */
  private List<EncodedRows> decodeSome(Chunk rows) {
    long begun = System.nanoTime();
    List<EncodedRows> each = new ArrayList<>();
    do {
      each.add(loaded.encode(rows.slice(each.size(), 1)));
    } while (each.size() < rows.rows() && System.nanoTime() - begun < DECODING_TURN.toNanos());
    return each;
  }

  private List<List<Label.AnswerColumn>> answerColumns(AnswerTable table) {
    return table.request.allProbabilities() ? allColumns : usualColumns;
  }

  private LoadedModel.Answered answer(EncodedRows rows, int reasons) {
    return loaded.modules.borrowing(forward -> loaded.answer(rows, reasons, forward));
  }

  /** The largest batch goes first, since plans are dropped when their workspace grows. */
  private void answerTypicalRows(Path folder) {
    Chunk rows = typicalRows(spec.features().columns(), batchRows);
    for (int size = batchRows; size > 0; size /= 2) {
      boolean finite =
          answer(loaded.encode(rows.slice(0, size)), 0).byLabel().stream()
              .allMatch(answers -> isFinite(answers.get(0)));
      // A user's own module may have no answer for a row that is only made up.
      requireFinite(finite || spec.architecture().isUserCode(), folder);
    }
  }

  private static boolean isFinite(double[] answer) {
    for (double value : answer) {
      if (!Double.isFinite(value)) {
        return false;
      }
    }
    return true;
  }
}
