package dev.lockstep.programs;

import dev.lockstep.LockstepException;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Tensor;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Has virtual threads predict with a module that blocks, while others differentiate. Prints how
 * many got the wrong mode. It needs Java 21.
 */
public final class VirtualThreads {
  private static final int THREADS = 16;

  /** Blocks between two layers, as one that asks another service would. */
  private static final class Blocking extends Module {
    private final Linear first = child("first", new Linear(3, 3));
    private final Linear second = child("second", new Linear(3, 1));
    private final Runnable block;

    Blocking(Runnable block) {
      this.block = block;
    }

    @Override
    public Tensor forward(Tensor input) {
      Tensor hidden = first.forward(input);
      block.run();
      return second.forward(hidden);
    }
  }

  private VirtualThreads() {}

  public static void main(String[] arguments) throws Exception {
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    Callable<Boolean> differentiates =
        () -> {
          Tensor x = Tensor.ones(2).requireGrad();
          return Autograd.gradients(x.square().sum(), List.of(x)).get(0).isPresent();
        };
    List<Future<Boolean>> gradients = new CopyOnWriteArrayList<>();
    Runnable block =
        () -> {
          FutureTask<Boolean> other = new FutureTask<>(differentiates);
          gradients.add(other);
          threads.execute(other);
          outcome(other);
        };
    Callable<Boolean> predicts =
        () -> {
          try (Model model = Model.of(new Blocking(block), Map.of())) {
            return !model.predict(Tensor.ones(1, 3)).requiresGrad()
                && !Autograd.withoutGradients(() -> model.module().forward(Tensor.ones(1, 3)))
                    .requiresGrad();
          }
        };
    List<Future<Boolean>> predictions =
        threads.invokeAll(Collections.nCopies(20 * THREADS, predicts));
    gradients.addAll(threads.invokeAll(Collections.nCopies(THREADS, differentiates)));
    System.out.println("predictions that were recorded: " + failures(predictions));
    System.out.println("threads without gradients: " + failures(gradients));
    Callable<Boolean> fails =
        () -> {
          try {
            Autograd.withoutGradients(() -> Tensor.ones(2).add(Tensor.ones(3)));
            return false;
          } catch (LockstepException e) {
            return differentiates.call();
          }
        };
    System.out.println("errors that were lost: " + failures(List.of(threads.submit(fails))));
  }

  private static long failures(List<Future<Boolean>> outcomes) {
    return outcomes.stream().filter(each -> !outcome(each)).count();
  }

  private static boolean outcome(Future<Boolean> future) {
    try {
      return future.get(2, TimeUnit.MINUTES);
    } catch (InterruptedException | ExecutionException | TimeoutException e) {
      throw new IllegalStateException(e);
    }
  }
}
