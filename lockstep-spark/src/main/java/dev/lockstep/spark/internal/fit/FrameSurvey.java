package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Survey;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.launch.internal.Call;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.spark.internal.ranks.SparkJobs;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * What the first pass over the rows finds. Each task takes one of its partition, and they are
 * merged.
 */
final class FrameSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** The driver merges no more than this many; tasks merge the rest first. */
  private static final int COLLECTED = 4;

  private static final int MERGED_BY_A_TASK = 64;
  private static final int CHUNK_ROWS = 4096;

  /** Sends runs of {@code MERGED_BY_A_TASK} keys to one partition each. */
  private static final class Runs extends org.apache.spark.Partitioner {
    private static final long serialVersionUID = 1;
    private final int partitions;

    Runs(int keys) {
      partitions = (keys - 1) / MERGED_BY_A_TASK + 1;
    }

    @Override
    public int numPartitions() {
      return partitions;
    }

    @Override
    public int getPartition(Object key) {
      return (Integer) key / MERGED_BY_A_TASK;
    }
  }

  final Survey survey;
  final CategoryMasking hiding;
  long trainingRows;
  long validationRows;
  long unlabelledRows;

  /** Those of the separate validation frame's rows that have a weight of 0. */
  long weightlessRows;

  /**
   * Of all rows, in any order. It leaves out fractions, which a query may round otherwise each
   * time.
   */
  long checksum;

  /**
   * By feature, the most non-zeros in a list, and whether any cell is other than a list of bytes.
   */
  private final int[] nonZeros;

  /** The place of the weight among a row's cells, or -1. */
  private final int weight;

  private final BitSet notBytes = new BitSet();

  private FrameSurvey(RowPlan plan, Map<String, ColumnType> kinds) {
    Function<String, ColumnType> kindOf = name -> requireNonNull(kinds.get(name));
    survey = new Survey(plan.data(), plan.features(), kindOf, false, plan.rules());
    hiding = new CategoryMasking(kinds.size(), plan.seed());
    nonZeros = new int[kinds.size()];
    DataSection data = plan.data();
    weight = data.weight().map(name -> kinds.size() + data.targetNames().indexOf(name)).orElse(-1);
  }

  /** Runs a Spark job. Partitions are merged in their order, so a rerun finds the same bits. */
  static FrameSurvey of(InputFrames frames) {
    RowPlan plan = frames.plan;
    Map<String, ColumnType> kinds = frames.kinds;
    JavaRDD<byte[]> parts =
        frames.rows.mapPartitionsWithIndex(
            (partition, rows) ->
                new FrameSurvey(plan, kinds).read(plan.reader(partition, rows)).packed(),
            false);
    while (parts.getNumPartitions() > COLLECTED) {
      parts =
          parts
              .mapToPair(part -> new Tuple2<>(TaskContext.getPartitionId(), part))
              .repartitionAndSortWithinPartitions(new Runs(parts.getNumPartitions()))
              .values()
              .mapPartitions(run -> new FrameSurvey(plan, kinds).merge(run).packed());
    }
    return new FrameSurvey(plan, kinds).merge(SparkJobs.await(parts.collectAsync()).iterator());
  }

  Encoding.Packing packingOf(int feature) {
    return new Encoding.Packing(nonZeros[feature], !notBytes.get(feature));
  }

  private FrameSurvey read(PartitionReader reader) {
    int[] parts =
        new int[Math.max(1, Math.min(CHUNK_ROWS, TableReader.CHUNK_CELLS / nonZeros.length))];
    while (reader.hasNext()) {
      long firstRow = reader.nextRow();
      Chunk chunk =
          reader.next(
              parts.length,
              (row, cells, use) -> {
                parts[row] = use == RowPlan.Use.HELD_OUT ? Split.HELD_OUT : Split.TRAINING;
                add(cells, use);
              });
      if (!reader.isValidation()) {
        survey.add(chunk, firstRow, Arrays.copyOf(parts, chunk.rows()));
      }
    }
    unlabelledRows = reader.unlabelled();
    return this;
  }

  private void add(@Nullable Object[] cells, RowPlan.Use use) {
    long hash = 0;
    for (Object cell : cells) {
      boolean inexact =
          cell instanceof List<?>
              || (cell instanceof Number number && number.doubleValue() % 1 != 0);
      hash =
          Seeds.next(
              hash,
              cell instanceof byte[] file
                  ? Arrays.hashCode(file)
                  : inexact ? 0 : Objects.hashCode(cell));
    }
    checksum += hash;
    if (use == RowPlan.Use.TRAINING) {
      trainingRows++;
      hiding.add(cells);
    } else {
      validationRows++;
    }
    Object given = weight < 0 || use != RowPlan.Use.VALIDATION ? null : cells[weight];
    weightlessRows += given != null && Cells.number(given) == 0 ? 1 : 0;
    for (int i = 0; i < nonZeros.length; i++) {
      NumberList numbers = cells[i] instanceof NumberList list ? list : null;
      nonZeros[i] = Math.max(nonZeros[i], numbers == null ? Integer.MAX_VALUE : numbers.nonZeros());
      if (!notBytes.get(i) && (numbers == null || !numbers.holdsBytes())) {
        notBytes.set(i);
      }
    }
  }

  private FrameSurvey merge(Iterator<byte[]> later) {
    while (later.hasNext()) {
      FrameSurvey other =
          (FrameSurvey)
              requireNonNull(Call.deserialise(later.next(), FrameSurvey.class.getClassLoader()));
      survey.merge(other.survey);
      hiding.merge(other.hiding);
      checksum += other.checksum;
      trainingRows += other.trainingRows;
      validationRows += other.validationRows;
      unlabelledRows += other.unlabelledRows;
      weightlessRows += other.weightlessRows;
      Arrays.setAll(nonZeros, i -> Math.max(nonZeros[i], other.nonZeros[i]));
      notBytes.or(other.notBytes);
    }
    return this;
  }

  /** As bytes, which any serialiser that the application has chosen can carry. */
  private Iterator<byte[]> packed() {
    return List.of(Call.serialise(this, "the columns' statistics")).iterator();
  }
}
