package dev.lockstep.tensor.internal;

import dev.lockstep.internal.Seeds;
import java.util.function.Supplier;
import org.bytedeco.pytorch.Generator;
import org.bytedeco.pytorch.global.torch;
import org.jspecify.annotations.Nullable;

/**
 * The random state of one thread. Every random operation draws from it, because libtorch's global
 * generator would make the result depend on how threads interleave.
 */
public final class ThreadRandom {
  private long seed;
  private long sharedSeed;
  private long draws;
  private @Nullable Generator generator;
  private boolean seeded;

  ThreadRandom(long seed) {
    this.seed = seed;
  }

  /** Cheap: the native generator is touched only if something draws from it. */
  public static void seed(long seed) {
    ThreadRandom state = ThreadContext.current().random;
    state.seed = seed;
    state.draws = 0;
    state.seeded = false;
  }

  /** Sets what {@link #sharedSeed} gives. */
  public static void share(long seed) {
    ThreadContext.current().random.sharedSeed = seed;
  }

  /** A seed that is new at each step, and the same for all its workers and micro-batches. */
  public static long sharedSeed() {
    return ThreadContext.current().random.sharedSeed;
  }

  /** A seed for an independent stream. */
  public static long nextSeed() {
    ThreadRandom state = ThreadContext.current().random;
    return Seeds.next(state.seed, state.draws++);
  }

  /** Runs {@code work} on a stream of its own, and leaves this thread's stream where it was. */
  public static <T> T withSeed(long seed, Supplier<T> work) {
    ThreadContext context = ThreadContext.current();
    ThreadRandom outer = context.random;
    ThreadRandom inner = new ThreadRandom(seed);
    inner.sharedSeed = outer.sharedSeed;
    context.random = inner;
    try {
      return work.get();
    } finally {
      context.random = outer;
      if (inner.generator != null) {
        inner.generator.close();
      }
    }
  }

  /** As {@link #withSeed}, for work with no result. */
  public static void runWithSeed(long seed, Runnable work) {
    withSeed(
        seed,
        () -> {
          work.run();
          return true;
        });
  }

  /** Has each later call of {@code work} draw the seeds that this thread would draw now. */
  public static <T> Supplier<T> replaying(Supplier<T> work) {
    long seed = ThreadContext.current().random.seed;
    long draws = ThreadContext.current().random.draws;
    return () ->
        withSeed(
            seed,
            () -> {
              ThreadContext.current().random.draws = draws;
              return work.get();
            });
  }

  /** Borrowed: do not close it, or hand it to another thread. */
  public static Generator generator(int place) {
    if (place != Gpus.HOST) {
      return generatorOf(place);
    }
    ThreadRandom state = ThreadContext.current().random;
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
        ThreadContext.current().gpuGenerators.computeIfAbsent(gpu, ThreadRandom::newGenerator);
    generator.set_current_seed(nextSeed());
    return generator;
  }

  private static Generator newGenerator(int gpu) {
    try (var device = new org.bytedeco.pytorch.Device(Gpus.name(gpu))) {
      return torch.globalContext().defaultGenerator(device).clone().retainReference();
    }
  }
}
