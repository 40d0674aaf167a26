package dev.lockstep.train.internal;

import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.strategy.internal.threads.Watchdog;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongToDoubleFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Parameter servers and their workers, as the chief's loop sees them. The chief's model holds the
 * buffers and the frozen weights; its tables are remote.
 */
public interface ServerStepper extends Stepper {
  /**
   * Gives the servers the dense weights and their state, and has them fill their tables.
   *
   * @param steps how many the checkpoint has taken
   * @param watchdog the loop's, to excuse the waits for workers, which report themselves if stuck
   */
  void start(
      Module model,
      WeightStore dense,
      @Nullable StoredCheckpoint checkpoint,
      long steps,
      Supplier<Watchdog> watchdog);

  /**
   * Takes a step for each of a stream's batches of samples, from {@code first} on, and tells {@code
   * each} of all.
   */
  void takeAll(
      long first, List<List<byte[]>> batches, LongToDoubleFunction rate, Consumer<StepResult> each);

  /** See {@link WeightStore#showAverage}. */
  void showAverage(boolean shown);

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
}
