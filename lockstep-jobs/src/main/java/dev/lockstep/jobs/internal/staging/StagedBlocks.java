package dev.lockstep.jobs.internal.staging;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Blocks;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.FinishedRows;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What a folder of the cache says of its blocks, and how they are opened.
 *
 * @param folds the rows of each fold, if there are any; {@code train} then counts them all
 */
record StagedBlocks(
    StagedBlocks.Subset train,
    StagedBlocks.Subset validation,
    List<Long> folds,
    List<Notice> remarks) {
  static final String TRAIN = "train";
  static final String VALIDATION = "validation";

  /**
   * Rows that are known by the files that they came from, so that nobody reads them all to compare.
   */
  private record Encoded(Dataset rows, String fingerprint) implements Dataset {
    @Override
    public long size() {
      return rows.size();
    }

    @Override
    public Batch read(long[] wanted) {
      return rows.read(wanted);
    }

    @Override
    public int prefetch() {
      return rows.prefetch();
    }
  }

  /**
   * The blocks in one folder.
   *
   * @param checksum that of the table that they came from
   * @param nonZeros by tensor, how many pairs a row is stored as; 0 if it is stored whole
   */
  record Subset(long rows, String checksum, Map<String, Integer> nonZeros) {
    static Subset of(long rows, String checksum, Features stored) {
      return new Subset(
          rows,
          checksum,
          stored.of(TensorColumn.class).stream()
              .collect(Collectors.toMap(Column::name, TensorColumn::pairs)));
    }

    Subset part(long count, String name) {
      return new Subset(count, checksum + name, nonZeros);
    }

    TensorColumn stored(TensorColumn tensor) {
      int pairs = nonZeros.getOrDefault(tensor.name(), 0);
      return pairs > 0 ? tensor.storedFor(pairs, false) : tensor;
    }
  }

  /** The folder of a fold's blocks. Where training hides values, it has a copy of its own. */
  static String foldPart(int fold, boolean trains, Encoders encoders) {
    return (trains && !encoders.hidden().isEmpty() ? TRAIN : VALIDATION) + "-" + fold;
  }

  Staging.Staged open(Path folder, Features features) {
    return new Staging.Staged(
        open(folder, List.of(TRAIN), features, train).augmented(),
        validation.rows() > 0 ? open(folder, List.of(VALIDATION), features, validation) : null);
  }

  Dataset openValidation(Path folder, Features features) {
    return open(folder, List.of(VALIDATION), features, validation);
  }

  /** {@code fold} validates, and the others train. */
  Staging.Staged openFold(Path folder, int fold, Encoders encoders) {
    List<String> others =
        IntStream.rangeClosed(1, folds.size())
            .filter(other -> other != fold)
            .mapToObj(other -> foldPart(other, true, encoders))
            .toList();
    Subset held = train.part(folds.get(fold - 1), " fold " + fold);
    Subset rest = train.part(train.rows() - held.rows(), " without fold " + fold);
    return new Staging.Staged(
        open(folder, others, encoders.features(), rest).augmented(),
        open(folder, List.of(foldPart(fold, false, encoders)), encoders.features(), held));
  }

  private static FinishedRows open(
      Path folder, List<String> parts, Features features, Subset subset) {
    Features stored = features.withTensors(subset::stored);
    try {
      Dataset blocks = Blocks.open(parts.stream().map(folder::resolve).toList());
      Require.that(blocks.size() == subset.rows(), "some blocks are missing");
      return new FinishedRows(new Encoded(blocks, subset.checksum()), stored);
    } catch (BadInputException e) {
      throw Staging.damaged(folder, e);
    }
  }
}
