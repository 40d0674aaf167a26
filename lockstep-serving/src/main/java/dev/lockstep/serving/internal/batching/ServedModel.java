package dev.lockstep.serving.internal.batching;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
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
public abstract class ServedModel {
  /** A pass is no longer than this, so that whoever waits behind it does not wait long. */
  static final int MOST_BATCH_ROWS = 256;

  /** The rows that a pass has taken of a query, and what their encoding met. */
  record Taken(Chunk rows, List<CellIssue.Rows> issues) {}

  /** Rows of several queries that go through the model together. One thread uses it, once. */
  interface Pass {
    /** Encodes the next query's rows, or the first of them, or throws and leaves them out. */
    Taken add(Chunk rows, AnswerTable answers);

    void run();

    /**
     * Adds to its table the answers of the query that was added at this place. It may throw a
     * {@link Refusal}.
     */
    void deliver(int place);
  }

  /** A checksum of its files, so that servers of the same model agree on it. */
  public final String version;

  /** How the training files were read. */
  public final ReadOptions reading;

  private final List<ServedInput> columns;
  private final Map<String, Integer> indices = new HashMap<>();
  private final Set<String> structs = new HashSet<>();
  private final AtomicInteger users = new AtomicInteger(1);
  private final Consumer<ServedModel> whenUnused;

  /** {@code data} is the job's section. */
  ServedModel(
      SavedModel saved, Setting data, List<ServedInput> columns, Consumer<ServedModel> whenUnused) {
    this.columns = columns;
    this.whenUnused = whenUnused;
    CRC32C checksum = new CRC32C();
    checksum.update(saved.description().toString().getBytes(StandardCharsets.UTF_8));
    version = HexFormat.of().toHexDigits((int) checksum.getValue());
    reading = ReadOptions.read(data).with(Notation.of(saved.root()), FittingRules.CURRENT);
    for (ServedInput column : columns) {
      String name = column.name();
      indices.put(name, indices.size());
      for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
        structs.add(name.substring(0, dot));
      }
    }
  }

  /** The caller is its first user. It is ready for so many {@code threads}. */
  static ServedModel load(
      Path folder, boolean trusted, int threads, Consumer<ServedModel> whenUnused) {
    // Plans are made for a number of threads, and so these must be the batcher's.
    Libtorch.useThreads(1, threads);
    ServedModel model =
        SavedModel.read(
            folder,
            saved ->
                saved.isRecommender()
                    ? new ServedRecommender(saved, LoadedRecommender.of(saved), whenUnused)
                    : new ServedPredictor(saved, saved.spec(trusted), whenUnused));
    try {
      model.requireNumbers(folder);
      model.warmUp(folder, threads);
      return model;
    } catch (RuntimeException | Error e) {
      model.free();
      throw e;
    }
  }

  /** An empty table for a query's answers. It refuses what this model cannot give. */
  public abstract AnswerTable tableFor(AnswerRequest request);

  /** Whether an {@link AnswerRequest} may ask for all probabilities. */
  public boolean hasClasses() {
    return false;
  }

  abstract Pass newPass();

  /** The most rows of a pass: a power of two. */
  abstract int batchRows();

  /** Whether a pass runs the user's own code, and so may never end. */
  boolean isUserCode() {
    return false;
  }

  abstract Module module();

  /** Throws if the model turns out to be damaged. */
  abstract void warmUp(Path folder, int threads);

  abstract void free();

  public List<ServedInput> columns() {
    return columns;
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

  static Chunk typicalRows(List<Column> columns, int count) {
    List<Values> typical =
        columns.stream()
            .map(column -> Values.repeating(column.typicalValues().get(0).cell(), count))
            .toList();
    return new Chunk(count, typical, RowLocations.named("a typical row"));
  }

  static void requireFinite(boolean typicalAnswer, Path folder) {
    Require.that(typicalAnswer, folder + " is damaged: its answer for a typical row is not finite");
  }

  private void requireNumbers(Path folder) {
    module()
        .parameters()
        .forEach(
            (name, weights) -> {
              try (Scope scope = Scope.open()) {
                double sum = weights.tensor().detach().sum().toDoubleArray()[0];
                Require.that(!Double.isNaN(sum), folder + " is damaged: " + name + " holds NaN");
              }
            });
  }
}
