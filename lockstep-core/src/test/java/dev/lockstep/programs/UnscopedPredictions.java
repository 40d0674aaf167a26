package dev.lockstep.programs;

import dev.lockstep.model.Model;
import dev.lockstep.nn.ReLU;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Has four threads make 500 predictions of 4 MB, with inputs of 4 MB, and close nothing. Prints by
 * how many megabytes the process has grown.
 */
public final class UnscopedPredictions {
  private static final int THREADS = 4;

  private UnscopedPredictions() {}

  public static void main(String[] arguments) throws Exception {
    Model model = Model.of(new ReLU(), Map.of());
    Tensor held = model.predict(Tensor.ones(1024, 1024));
    long before = residentMegabytes();
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    Callable<Double> predicts = () -> model.predict(Tensor.ones(1024, 1024)).mean().item();
    for (Future<Double> mean : threads.invokeAll(Collections.nCopies(500, predicts))) {
      if (mean.get() != held.mean().item()) {
        throw new IllegalStateException("a prediction's mean is " + mean.get());
      }
    }
    System.out.println(residentMegabytes() - before);
    threads.shutdown();
  }

  private static long residentMegabytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmHWM"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) >> 10)
        .sum();
  }
}
