package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.data.internal.SharedStream;
import dev.lockstep.internal.Share;
import dev.lockstep.strategy.internal.reduce.DeviceQueue;
import dev.lockstep.strategy.internal.threads.ReplicaThreads;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.tensor.internal.Gpus;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;

/** Reads one replica's slice of each batch, ahead of it where that pays. */
final class SliceReaders implements AutoCloseable {
  private static final int GPU_PREFETCH = 2;

  private final ReplicaSettings settings;
  private final ReplicaThreads threads;
  private final Workers workers;
  private final DeviceQueue queue;
  private final List<BatchReader<Batch>> readers = new ArrayList<>();

  SliceReaders(
      ReplicaSettings settings, ReplicaThreads threads, Workers workers, DeviceQueue queue) {
    this.settings = settings;
    this.threads = threads;
    this.workers = workers;
    this.queue = queue;
  }

  /** As {@link #reader}, but it is closed here: once it has been read to its end, or with this. */
  BatchReader<Batch> epochReader(Dataset data, BatchPlan plan, long epoch, long first) {
    readers.stream().filter(BatchReader::isFinished).forEach(BatchReader::close);
    readers.removeIf(BatchReader::isFinished);
    BatchReader<Batch> reader = reader(data, plan, epoch, first);
    readers.add(reader);
    return reader;
  }

  /** Reads an epoch from its step {@code first} on. All workers call it together. */
  BatchReader<Batch> reader(Dataset data, BatchPlan plan, long epoch, long first) {
    long[] sizes = sizesOf(data);
    int depth =
        settings.prefetch() == ReplicaSettings.DATASET_DECIDES
            ? Math.max(data.prefetch(), Gpus.ofThread() == Gpus.HOST ? 0 : GPU_PREFETCH)
            : settings.prefetch();
    SharedStream.Pass pass =
        SharedStream.pass(data, workers.worker(), workers.count(), first, plan.stepsPerEpoch());
    int gpu = Gpus.ofThread();
    LongFunction<Batch> read =
        turn -> {
          threads.beat();
          Gpus.enter(gpu);
          long split = pass.claim(turn);
          long step = split / workers.count();
          int slice = (int) (split % workers.count());
          long[] rows =
              sizes.length == 1
                  ? plan.rows(epoch, step, slice, workers.count())
                  : ownShare(plan.rowsOfPartition(epoch, step, workers.group().rank(), sizes));
          Batch batch = settings.read(data, rows, epoch, step, slice);
          return queue.prefetching(() -> Hardware.sendAhead(batch, gpu));
        };
    return new BatchReader<>(
        plan.stepsPerEpoch() - first, read, depth, data.readers(), pass::close);
  }

  /** Over all ranks. All workers call it together. */
  long rowsOf(Dataset data) {
    return Arrays.stream(sizesOf(data)).sum();
  }

  @Override
  public void close() {
    readers.forEach(BatchReader::close);
  }

  private long[] sizesOf(Dataset data) {
    threads.beat();
    return RowCounts.byPartition(data, workers);
  }

  private long[] ownShare(long[] rowsOfRank) {
    Share share = Share.of(rowsOfRank.length, workers.replica(), workers.barrier().size());
    return Arrays.copyOfRange(rowsOfRank, (int) share.start(), (int) share.end());
  }
}
