package dev.lockstep.serving.internal.batching;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** One loaded model, which lives until its last user has released it. Any thread may use it. */
public final class ServedModel {
  /** A pass is no longer than this, so that whoever waits behind it does not wait long. */
  private static final int MOST_BATCH_ROWS = 256;

  /** A checksum of its files, so that servers of the same model agree on it. */
  public final String version;

  public final ModelSpec spec;

  /** How the training files were read. */
  public final ReadOptions reading;

  final LoadedModel loaded;

  /** A power of two. */
  final int batchRows;

  final boolean takesPictures;

  private final Map<String, Integer> indices = new HashMap<>();
  private final Set<String> structs = new HashSet<>();
  private final List<List<Label.AnswerColumn>> usualColumns;
  private final List<List<Label.AnswerColumn>> allColumns;
  private final AtomicInteger users = new AtomicInteger(1);
  private final Consumer<ServedModel> whenUnused;

  private ServedModel(SavedModel saved, boolean trusted, Consumer<ServedModel> whenUnused) {
    this.whenUnused = whenUnused;
    spec = saved.spec(trusted);
    CRC32C checksum = new CRC32C();
    checksum.update(saved.description().toString().getBytes(StandardCharsets.UTF_8));
    version = HexFormat.of().toHexDigits((int) checksum.getValue());
    reading =
        ReadOptions.read(saved.root().get("job").get("data"))
            .with(Notation.of(saved.root()), FittingRules.CURRENT);
    for (String name : spec.features().names()) {
      indices.put(name, indices.size());
      for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
        structs.add(name.substring(0, dot));
      }
    }
    usualColumns = spec.answerColumns(false);
    allColumns = spec.answerColumns(true);
    takesPictures = !spec.features().of(ImageColumn.class).isEmpty();
    loaded = new LoadedModel(saved, spec);
    batchRows = Integer.highestOneBit(Math.min(MOST_BATCH_ROWS, loaded.inference.batchRows()));
  }

  /** The caller is its first user. It has plans for every batch, for so many {@code threads}. */
  static ServedModel load(
      Path folder, boolean trusted, int threads, Consumer<ServedModel> whenUnused) {
    // Plans are made for a number of threads, and so these must be the batcher's.
    Libtorch.useThreads(1, threads);
    ServedModel model =
        SavedModel.read(folder, saved -> new ServedModel(saved, trusted, whenUnused));
    try {
      model.requireNumbers(folder);
      model.loaded.modules.warmUp(threads, () -> model.answerTypicalRows(folder));
      return model;
    } catch (RuntimeException | Error e) {
      model.loaded.modules.close();
      throw e;
    }
  }

  public List<Column> columns() {
    return spec.features().columns();
  }

  /** The place of a column among the {@link #columns}, or -1. */
  public int indexOf(String name) {
    return indices.getOrDefault(name, -1);
  }

  /** Whether some column's name is this, a dot, and more. */
  public boolean isStruct(String name) {
    return structs.contains(name);
  }

  /** Refuses a request that names another version. */
  public ServedModel requireVersion(@Nullable String asked) {
    if (asked != null && !asked.equals(version)) {
      throw new Refusal(
          HttpStatus.NOT_FOUND_404,
          "there is no version " + Spelling.quote(asked) + "; this server has " + version);
    }
    return this;
  }

  public void release() {
    if (users.decrementAndGet() == 0) {
      whenUnused.accept(this);
    }
  }

  /** False if it is too late for that. */
  boolean retain() {
    return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  List<List<Label.AnswerColumn>> answerColumns(boolean allProbabilities) {
    return allProbabilities ? allColumns : usualColumns;
  }

  LoadedModel.Answered answer(EncodedRows rows, int reasons) {
    return loaded.modules.borrowing(forward -> loaded.answer(rows, reasons, forward));
  }

  private void requireNumbers(Path folder) {
    loaded
        .modules
        .module()
        .parameters()
        .forEach(
            (name, weights) -> {
              try (Scope scope = Scope.open()) {
                double sum = weights.tensor().detach().sum().toDoubleArray()[0];
                Require.that(!Double.isNaN(sum), folder + " is damaged: " + name + " holds NaN");
              }
            });
  }

  /** The largest batch goes first, since plans are dropped when their workspace grows. */
  private void answerTypicalRows(Path folder) {
    List<Values> typical = new ArrayList<>();
    for (Column column : columns()) {
      typical.add(Values.repeating(column.typicalValues().get(0).cell(), batchRows));
    }
    Chunk rows = new Chunk(batchRows, typical, RowLocations.named("a typical row"));
    for (int size = batchRows; size > 0; size /= 2) {
      boolean finite =
          answer(loaded.encode(rows.slice(0, size)), 0).byLabel().stream()
              .allMatch(answers -> AnswerTable.isFinite(answers.get(0)));
      // A user's own module may have no answer for a row that is only made up.
      Require.that(
          finite || spec.architecture().isUserCode(),
          folder + " is damaged: its answer for a typical row is not finite");
    }
  }
}
