package dev.lockstep.data;

import dev.lockstep.data.internal.SampleHolder;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.data.internal.Samples;

/**
 * Samples that are trained on as they come, with {@code trainer.fit(buffer)}. Each rank has its
 * own. Any number of threads may put. A sample is a {@link Batch} whose tensors lack the first
 * dimension. It is copied to the heap, and all must be alike.
 *
 * <p>No sample leaves unused. Reading waits while there are fewer than the watermark, until {@link
 * #end} lifts it.
 */
public final class StreamBuffer extends SampleHolder {

  private StreamBuffer(Samples.Policy policy, int capacity, int watermark, int draws) {
    super(new Samples(policy, capacity, watermark, draws));
  }

  /** In order, each sample once. */
  public static StreamBuffer fifo(int capacity) {
    return new StreamBuffer(Samples.Policy.FIFO, capacity, 0, 1);
  }

  /** A random sample, which is removed once it has been drawn {@code pseudoEpochs} times. */
  public static StreamBuffer firo(int capacity, int watermark, int pseudoEpochs) {
    return new StreamBuffer(Samples.Policy.FIRO, capacity, watermark, pseudoEpochs);
  }

  /**
   * A random sample, which stays, so that a fast trainer does not wait. When it is full, a new
   * sample evicts a random one that has been drawn. After the end each is drawn once more.
   */
  public static StreamBuffer reservoir(int capacity, int watermark) {
    return new StreamBuffer(Samples.Policy.RESERVOIR, capacity, watermark, 1);
  }

  /** Waits while there is no room. Throws if the stream, or the training on it, has ended. */
  public void put(Batch sample) {
    put(Samples.NO_SOURCE, 0, sample);
  }

  /**
   * As {@link #put(Batch)}, for a sample that a source, such as a simulation, numbers from 0. It is
   * ignored, and the answer is false, if it has come before, also before the checkpoint that the
   * run has resumed.
   */
  public boolean put(long source, int index, Batch sample) {
    return samples.put(source, index, SampleLayout.of(sample), SampleLayout.bytesOf(sample));
  }

  /** No more will come. Training ends when every rank's buffer has ended and is drained. */
  public void end() {
    samples.end();
  }

  /** Has the training fail, because the samples cannot be made. */
  public void abort(RuntimeException cause) {
    samples.abort(cause);
  }

  /** How many samples it holds. */
  public int size() {
    return samples.level().size();
  }
}
