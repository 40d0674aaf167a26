package dev.lockstep.internal;

/** Derives independent seeds. Stored runs depend on these numbers, so they never change. */
public final class Seeds {
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  /** What a seed is used for, so that no two uses share a stream. Only ever append. */
  public enum Use {
    WEIGHTS(1),
    SHUFFLE(2),
    STEP(3),
    READ(4),
    HOLD_OUT(5),
    EVALUATION(6),
    DEAL(7),
    ROWS(8),
    DRAWS(9),
    PARAMETERS(10),
    TRIALS(11),
    POWER_SGD(12);

    private final int code;

    Use(int code) {
      this.code = code;
    }
  }

  private Seeds() {}

  public static long derive(long seed, Use use, long... parts) {
    long state = next(mix(seed), use.code);
    for (long part : parts) {
      state = next(state, part);
    }
    return state;
  }

  /** What the random numbers of an epoch's rows derive from. */
  public static long ofRows(long seed, long epoch) {
    return derive(seed, Use.ROWS, epoch);
  }

  public static long next(long state, long part) {
    return mix(state + GOLDEN_RATIO * (part + 1));
  }

  /** SplitMix64's finaliser: every output bit depends on every input bit. */
  public static long mix(long value) {
    long z = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
    z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
    return z ^ (z >>> 31);
  }
}
