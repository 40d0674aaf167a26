package dev.lockstep.model.internal.networks;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.SharedModules;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.TensorArena;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Runs a trained module for any number of threads. Unless it is thread-safe, each call borrows an
 * instance: the module itself, or a twin on the same weights. Twins are built as they are needed.
 */
public final class ModulePool implements AutoCloseable {
  /** More than there are cores, since a module may block. Further callers wait. */
  private static final int MOST_INSTANCES =
      Math.max(32, 2 * Runtime.getRuntime().availableProcessors());

  private final class Instance {
    final Module module;
    final Modes modes;

    /** The source's tensors when this one was last bound to them. */
    List<Tensor> boundTo = List.of();

    Instance(Module module) {
      this.module = module;
      modes = new Modes(module);
    }

    Tensors predict(Tensors inputs) {
      try (Scope scope = Scope.open()) {
        if (this != source) {
          followSource();
        }
        return Autograd.withoutGradients(() -> forward(inputs)).map(scope::escape);
      }
    }

    private Tensors forward(Tensors inputs) {
      Optional<Tensors> planned = threadSafe ? planners.infer(inputs) : Optional.empty();
      if (planned.isPresent()) {
        return planned.get();
      }
      Tensors outputs = module.forward(inputs);
      // The next caller may overwrite a tensor that the module keeps.
      return threadSafe ? outputs : outputs.map(Tensor::copy);
    }

    /** The user may have changed the source's modes, and a trainer may have moved its weights. */
    void followSource() {
      List<Tensor> current =
          Stream.concat(
                  parameters.stream().map(Parameter::tensor), buffers.stream().map(Buffer::tensor))
              .toList();
      if (!current.equals(boundTo)) {
        SharedModules.share(source.module, module);
        boundTo = current;
      }
      modes.copyFrom(source.modes);
    }
  }

  private final Instance source;
  private final List<Parameter> parameters;
  private final List<Buffer> buffers;
  private final boolean threadSafe;
  private final PlannerPool planners;

  /** Neither lock is a monitor, which would pin a waiting virtual thread. */
  private final Lock lock = new ReentrantLock();

  private final Condition returned = lock.newCondition();

  /** Held around the factory, which need not be thread-safe either. */
  private final Lock building = new ReentrantLock();

  private final Deque<Instance> idle = new ArrayDeque<>();
  private volatile @Nullable Supplier<? extends Module> factory;
  private int borrowed;
  private boolean closed;

  /** Takes over the module. With no {@code factory} of twins, callers may have to take turns. */
  public ModulePool(Module module, @Nullable Supplier<? extends Module> factory) {
    this.factory = factory;
    source = new Instance(module);
    parameters = List.copyOf(module.parameters().values());
    buffers = List.copyOf(module.buffers().values());
    threadSafe = module.modules().values().stream().allMatch(Module::isThreadSafe);
    planners = new PlannerPool(module);
    idle.push(source);
  }

  public Module module() {
    return source.module;
  }

  /** Whether several calls can be under way at once. */
  public boolean isConcurrent() {
    return threadSafe || factory != null;
  }

  /** The outputs, without gradients, in the current scope. */
  public Tensors predict(Tensors inputs) {
    return borrowing(forward -> forward.apply(inputs));
  }

  /** Gives {@code work} a {@link #predict} that goes on working if the pool is closed meanwhile. */
  public <T> T borrowing(Function<UnaryOperator<Tensors>, T> work) {
    Instance own = borrow();
    try {
      return work.apply(own::predict);
    } finally {
      giveBack(own);
    }
  }

  /**
   * Runs {@code predictions} often enough that so many callers each find plans for them. Nobody
   * else may be predicting.
   */
  public void warmUp(int callers, Runnable predictions) {
    planners.warmUp(callers, predictions);
  }

  /** Refuses further predictions, and frees the module once those under way have ended. */
  @Override
  public void close() {
    lock.lock();
    try {
      closed = true;
      returned.signalAll();
      freeIfDone();
    } finally {
      lock.unlock();
    }
  }

  private Instance borrow() {
    while (true) {
      lock.lock();
      try {
        while (!closed && idle.isEmpty() && (factory == null || borrowed >= MOST_INSTANCES)) {
          returned.await();
        }
        if (closed) {
          throw new IllegalStateException("this model is closed");
        }
        borrowed++;
        if (!idle.isEmpty()) {
          return threadSafe ? source : idle.pop();
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new LockstepException("interrupted while waiting to predict", e);
      } finally {
        lock.unlock();
      }
      Instance twin = null;
      try {
        twin = build();
        if (twin != null) {
          return twin;
        }
      } finally {
        if (twin == null) {
          giveBack(null);
        }
      }
    }
  }

  private void giveBack(@Nullable Instance instance) {
    lock.lock();
    try {
      borrowed--;
      if (instance != null && !threadSafe) {
        idle.push(instance);
      }
      returned.signal();
      freeIfDone();
    } finally {
      lock.unlock();
    }
  }

  private void freeIfDone() {
    while (closed && borrowed == 0 && !idle.isEmpty()) {
      planners.close();
      idle.pop().module.close();
    }
  }

  /** Null, now and from now on, if the factory builds no module that is new throughout. */
  private @Nullable Instance build() {
    building.lock();
    TensorArena own = TensorArena.open();
    try {
      Supplier<? extends Module> supplier = factory;
      if (supplier == null) {
        return null;
      }
      Instance twin = new Instance(supplier.get());
      Require.that(
          Collections.disjoint(partsOf(twin.module), partsOf(source.module)),
          "the model supplier uses the same layers or parameters again");
      SharedModules.share(source.module, twin.module);
      return twin;
    } catch (RuntimeException e) {
      factory = null;
      LoggerFactory.getLogger(ModulePool.class)
          .warn("predictions take turns, for want of another module", e);
      return null;
    } finally {
      // Tensors that the constructor made must outlive the caller's scope.
      own.abandon();
      building.unlock();
    }
  }

  private static Set<Object> partsOf(Module module) {
    Set<Object> parts = Collections.newSetFromMap(new IdentityHashMap<>());
    parts.addAll(module.modules().values());
    parts.addAll(module.parameters().values());
    return parts;
  }
}
