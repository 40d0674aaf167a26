package dev.lockstep.tensor.internal.ops;

import dev.lockstep.internal.Seeds;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.ThreadRandom;
import org.bytedeco.javacpp.IntPointer;

/**
 * Draws dropout's masks on the CPU. This build of libtorch takes a double from a Mersenne twister
 * for each element, which costs a small transformer a quarter of its step. Here 64 bits serve four.
 */
public final class DropoutMask {
  private static final int LEVELS = 1 << 16;
  private static final int PIECE = 4096;

  private DropoutMask() {}

  /** Whether 16 bits tell this probability from 0 and 1, to within 1%. */
  public static boolean resolves(double probability) {
    return Math.min(probability, 1 - probability) * LEVELS >= 50;
  }

  /** What an element that is kept is multiplied by: the inverse of the chance of that. */
  public static float scale(double probability) {
    return (float) LEVELS / (LEVELS - Math.round(probability * LEVELS));
  }

  /** Fills a float32 tensor that has no gaps with 0 or the {@link #scale}, and returns it. */
  public static Tensor fill(Tensor mask, double probability) {
    int dropped = (int) Math.round(probability * LEVELS);
    int kept = Float.floatToRawIntBits(scale(probability));
    int last = dropped - 1;
    long seed = ThreadRandom.nextSeed();
    long count = mask.numel();
    IntPointer memory = new IntPointer(Handles.memoryOf(mask));
    int[] piece = new int[(int) Math.min(PIECE, (count + 3) / 4 * 4)];
    for (long done = 0; done < count; done += PIECE) {
      for (int i = 0; i < piece.length; i += 4) {
        long bits = Seeds.next(seed, done + i);
        // Without a branch, which would be mispredicted.
        piece[i] = ((last - ((int) bits & 0xffff)) >> 31) & kept;
        piece[i + 1] = ((last - ((int) bits >>> 16)) >> 31) & kept;
        piece[i + 2] = ((last - ((int) (bits >>> 32) & 0xffff)) >> 31) & kept;
        piece[i + 3] = ((last - (int) (bits >>> 48)) >> 31) & kept;
      }
      memory.position(done).put(piece, 0, (int) Math.min(PIECE, count - done));
    }
    return mask;
  }
}
