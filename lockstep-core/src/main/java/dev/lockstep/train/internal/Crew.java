package dev.lockstep.train.internal;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.SharedWeights;
import dev.lockstep.strategy.internal.Step;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongToDoubleFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Parameter servers and their workers, as the chief's loop sees them. Between calls no step is
 * under way. The chief's model holds the buffers and the frozen weights; its tables are remote.
 */
public interface Crew {
  /** What the chief's own workers compute on, in words. */
  String device();

  /** How many processes train. */
  int ranks();

  /**
   * Gives the servers the dense weights and their state, and has them fill their tables.
   *
   * @param steps how many the checkpoint has taken
   */
  void start(
      Module model, SharedWeights dense, CheckpointFolder.@Nullable Stored checkpoint, long steps);

  /**
   * Takes the steps from {@code first} up to {@code end}, counted over all epochs, and tells {@code
   * goOn} of each. Once that says no, only those are finished that leave no gap.
   */
  void train(long first, long end, LongToDoubleFunction rate, Predicate<Step.Result> goOn);

  /** The parts of one validation, from {@link Worker#evaluate}. Empty if it gave up. */
  Optional<List<byte[]>> validate(BooleanSupplier giveUp);

  /** Brings the chief's dense weights, and their state, up to date. */
  void fetch();

  /** Has the servers keep a copy of their tables. */
  void keepTables();

  /** Has them put that copy back. */
  void restoreTables();

  /** Has the servers write their shards into a folder, and returns each file's checksum by name. */
  Map<String, Long> saveTables(Path folder);

  /** How many shards that makes of each table. */
  int shards();

  /** Why another task wants the run suspended, if one does. */
  Optional<String> suspension();

  /** Of each worker, as far as it has reported. */
  List<TimelineSummary> timesheets();

  /** What has happened to the tasks since the last call, for the user. */
  List<Notice> news();
}
