package dev.lockstep.jobs.internal.staging;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.split.HoldOut;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.split.SplitPass;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.CellIssueCounts;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Encodes a job's tables as the blocks of its training and validation rows. */
final class TableEncoder {
  private static final int BATCH_ROWS = 2048;
  private static final int BATCH_BYTES = 2 << 20;
  private static final int LEAST_BLOCK_BYTES = 1 << 20;

  /** From here on it is worth a pass to find out whether a tensor is mostly zeros. */
  private static final int LEAST_SPARSE_ELEMENTS = 4096;

  private final Encoders encoders;
  private final Target target;
  private final CellIssueCounts issues = new CellIssueCounts();
  private final List<Notice> remarks = new ArrayList<>();
  private final long seed;
  private final Path folder;
  private long unlabelled;
  final List<Long> foldRows = new ArrayList<>();
  long trainingRows;
  long validationRows;

  TableEncoder(Encoders encoders, Target target, long seed, Path folder) {
    this.seed = seed;
    this.folder = folder;
    this.encoders = encoders;
    this.target = target;
  }

  /** The features as a table's blocks store them. Images stay bytes, and sparse vectors pairs. */
  Features storedFor(TableSource source) {
    List<TensorColumn> tensors = encoders.features().of(TensorColumn.class);
    Set<String> bytes = source.table().holdingBytes(tensors.stream().map(Column::name).toList());
    UnaryOperator<TensorColumn> stored =
        each -> bytes.contains(each.name()) ? each.storedAsBytes() : sparseIfSmaller(each, source);
    return encoders.features().withTensors(stored);
  }

  /**
   * Adds a table's rows to the training and validation blocks. Those of a {@code separate} one only
   * validate.
   */
  void encode(TableSource source, Features stored, Split split, boolean separate) {
    BatchLayout layout =
        separate ? BatchLayout.toScore(stored, target) : new BatchLayout(stored, target);
    BlockWriter training =
        new BlockWriter(folder.resolve(StagedBlocks.TRAIN), layout, BlockWriter.USUAL_BYTES);
    BlockWriter held =
        new BlockWriter(folder.resolve(StagedBlocks.VALIDATION), layout, BlockWriter.USUAL_BYTES);
    Map<Integer, HoldOut> hidden = hiddenRows();
    BiConsumer<EncodedRows, int[]> divide =
        (rows, parts) -> {
          IntPredicate trains = row -> parts[row] == Split.TRAINING;
          hidden.forEach((feature, chosen) -> hide(rows, feature, chosen, trains));
          deal(rows, parts, List.of(training, held));
        };
    scan(source, layout, split, divide);
    trainingRows += training.finish();
    validationRows += held.finish();
  }

  /** Writes each fold's rows as blocks of their own. */
  void encodeFolds(TableSource source, Features stored, Split split, int folds) {
    BatchLayout layout = new BatchLayout(stored, target);
    Map<Integer, HoldOut> hidden = hiddenRows();
    List<BlockWriter> held = foldWriters(layout, folds, false);
    List<BlockWriter> training = hidden.isEmpty() ? List.of() : foldWriters(layout, folds, true);
    BiConsumer<EncodedRows, int[]> divide =
        (rows, parts) -> {
          deal(rows, parts, held);
          if (!hidden.isEmpty()) {
            hidden.forEach((feature, chosen) -> hide(rows, feature, chosen, row -> true));
            deal(rows, parts, training);
          }
        };
    scan(source, layout, split, divide);
    training.forEach(BlockWriter::finish);
    held.forEach(fold -> foldRows.add(fold.finish()));
    trainingRows = foldRows.stream().mapToLong(rows -> rows).sum();
    validationRows = trainingRows;
  }

  private List<BlockWriter> foldWriters(BatchLayout layout, int folds, boolean trains) {
    int blockBytes = Math.max(LEAST_BLOCK_BYTES, BlockWriter.USUAL_BYTES / folds);
    return IntStream.rangeClosed(1, folds)
        .mapToObj(fold -> folder.resolve(StagedBlocks.foldPart(fold, trains, encoders)))
        .map(part -> new BlockWriter(part, layout, blockBytes))
        .toList();
  }

  /** Adds each row to the writer of its part. */
  private static void deal(EncodedRows rows, int[] parts, List<BlockWriter> writers) {
    for (int from = 0, to = 0; from < parts.length; from = to) {
      while (to < parts.length && parts[to] == parts[from]) {
        to++;
      }
      writers.get(parts[from]).add(rows, from, to - from);
    }
  }

  /** What the user should know of the rows so far. */
  List<Notice> remarks() {
    List<Notice> all = new ArrayList<>(remarks);
    issues.describeForTraining().forEach(line -> all.add(Notice.info(line)));
    TableSource.reportUnlabelled(unlabelled, all::add);
    return all;
  }

  private void scan(
      TableSource source, BatchLayout layout, Split split, BiConsumer<EncodedRows, int[]> inOrder) {
    SplitPass dividing = new SplitPass(split, layout.columns());
    CellIssueCounts own = new CellIssueCounts();
    AtomicLong all = new AtomicLong();
    Scan.Pass pass =
        batch -> {
          Supplier<int[]> planned = dividing.plan(batch);
          return () -> {
            EncodedRows rows = EncodedRows.of(layout, batch);
            int[] parts = planned.get();
            return () -> {
              own.add(rows.issues());
              all.addAndGet(rows.rows());
              inOrder.accept(rows, parts);
            };
          };
        };
    Scan scan = source.scan(dividing.columns(), List.of()).labelled();
    Scan.Result result =
        scan.inBatchesOf(Math.min(BATCH_ROWS, layout.rowsIn(BATCH_BYTES))).run("encoding", pass);
    result.requireSureNumbers(encoders.features(), target);
    own.requireWeight(source.table(), all.get());
    issues.merge(own);
    remarks.addAll(result.remarks());
    remarks.addAll(split.remarks());
    unlabelled += result.unlabelled();
  }

  private static TensorColumn sparseIfSmaller(TensorColumn tensor, TableSource source) {
    if (tensor.elements() < LEAST_SPARSE_ELEMENTS) {
      return tensor;
    }
    AtomicInteger most = new AtomicInteger();
    Scan scan = source.scan(List.of(), List.of(tensor.name()));
    scan.run(
        "measuring vectors in", rows -> () -> measure(rows.get(0).column(0).dictionary(), most));
    return tensor.storedFor(most.get(), false);
  }

  private static Runnable measure(Dictionary lists, AtomicInteger mostNonZeros) {
    for (int code = 0; code < lists.size(); code++) {
      int own = lists.get(code) instanceof NumberList list ? list.nonZeros() : Integer.MAX_VALUE;
      mostNonZeros.accumulateAndGet(own, Math::max);
    }
    return Scan.DONE;
  }

  /**
   * By feature, the few rows that lose their value of a category that has no rare ones, so that the
   * id for unseen ones is trained.
   */
  private Map<Integer, HoldOut> hiddenRows() {
    Map<Integer, HoldOut> byFeature = new TreeMap<>();
    for (String name : encoders.hidden()) {
      int feature = encoders.features().names().indexOf(name);
      byFeature.put(feature, new HoldOut(1.0 / Encoders.ONE_UNSEEN_IN, Seeds.next(seed, feature)));
    }
    return byFeature;
  }

  private static void hide(EncodedRows rows, int feature, HoldOut chosen, IntPredicate trains) {
    for (int row = 0; row < rows.rows(); row++) {
      if (trains.test(row) && chosen.next()) {
        rows.hide(feature, row);
      }
    }
  }
}
