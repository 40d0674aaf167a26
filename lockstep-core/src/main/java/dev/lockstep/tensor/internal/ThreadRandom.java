package dev.lockstep.tensor.internal;

import dev.lockstep.internal.Seeds;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.bytedeco.pytorch.Generator;
import org.bytedeco.pytorch.global.torch;
import org.jspecify.annotations.Nullable;

/**
 * The random state of one thread. Every random operation draws from it, because libtorch's global
 * generator would make the result depend on how threads interleave.
 */
public final class ThreadRandom {
  private static final ThreadLocal<ThreadRandom> CURRENT =
      ThreadLocal.withInitial(ThreadRandom::new);

  private static final ThreadLocal<Map<Integer, Generator>> OF_GPUS =
      ThreadLocal.withInitial(HashMap::new);

  private long seed = ThreadLocalRandom.current().nextLong();
  private long draws;
  private @Nullable Generator generator;
  private boolean seeded;

  private ThreadRandom() {}

  /** Cheap: the native generator is touched only if something draws from it. */
  public static void seed(long seed) {
    ThreadRandom state = CURRENT.get();
    state.seed = seed;
    state.draws = 0;
    state.seeded = false;
  }

  /** A seed for an independent stream. */
  public static long nextSeed() {
    ThreadRandom state = CURRENT.get();
    return Seeds.next(state.seed, state.draws++);
  }

  /** Runs {@code work} on a stream of its own, and leaves this thread's stream where it was. */
  public static <T> T withSeed(long seed, Supplier<T> work) {
    ThreadRandom outer = CURRENT.get();
    ThreadRandom inner = new ThreadRandom();
    inner.seed = seed;
    CURRENT.set(inner);
    try {
      return work.get();
    } finally {
      CURRENT.set(outer);
      if (inner.generator != null) {
        inner.generator.close();
      }
    }
  }

  /** Has each later call of {@code work} draw the seeds that this thread would draw now. */
  public static <T> Supplier<T> replaying(Supplier<T> work) {
    long seed = CURRENT.get().seed;
    long draws = CURRENT.get().draws;
    return () ->
        withSeed(
            seed,
            () -> {
              CURRENT.get().draws = draws;
              return work.get();
            });
  }

  /** Borrowed: do not close it, or hand it to another thread. */
  public static Generator generator(int place) {
    if (place != Gpus.HOST) {
      return generatorOf(place);
    }
    ThreadRandom state = CURRENT.get();
    Generator generator = state.generator;
    if (generator == null) {
      generator = torch.createCPUGenerator().retainReference();
      state.generator = generator;
    }
    if (!state.seeded) {
      // libtorch reads only the low 32 bits.
      generator.set_current_seed(Seeds.mix(state.seed) >>> 32);
      state.seeded = true;
    }
    return generator;
  }

  /** A GPU's is a counter, which costs nothing to seed, so each draw has a stream of its own. */
  private static Generator generatorOf(int gpu) {
    Generator generator =
        OF_GPUS
            .get()
            .computeIfAbsent(
                gpu,
                first -> {
                  try (var device = new org.bytedeco.pytorch.Device(Gpus.name(gpu))) {
                    return torch.globalContext().defaultGenerator(device).clone().retainReference();
                  }
                });
    generator.set_current_seed(nextSeed());
    return generator;
  }
}
