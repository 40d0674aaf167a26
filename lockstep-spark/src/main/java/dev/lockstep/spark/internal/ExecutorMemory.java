package dev.lockstep.spark.internal;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.networks.ModelSize;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.ByteUnit;
import org.apache.spark.network.util.JavaUtils;

/**
 * An executor's room outside its heap, where tensors live. YARN and Kubernetes kill an executor
 * that outgrows it, and every restart would end the same way.
 */
public record ExecutorMemory(SparkConf conf) {
  private static final String OVERHEAD = "spark.executor.memoryOverhead";
  private static final long MIB = 1 << 20;

  /** What the JVM needs there, by Spark's own default, and what libtorch does when it is idle. */
  private static final long BASE_MIB = 384 + 256;

  /**
   * Checks the room for a training's weights, gradients and optimizer.
   *
   * @param states the numbers that are kept beside each trained weight
   * @param workers 0 for every slot
   */
  public void checkTraining(
      Supplier<Module> model, ModelSize.States states, int workers, Consumer<Notice> notes) {
    if (!isLimited()) {
      return;
    }
    double taskCores = Double.parseDouble(conf.get("spark.task.cpus", "1"));
    int slots = (int) Math.max(1, conf.getInt("spark.executor.cores", 1) / taskCores);
    try (Scope scope = Scope.open()) {
      long bytes = (long) ModelSize.of(model.get()).bytesToTrain(states, 0);
      check("training", bytes * (workers == 0 ? slots : 1), notes);
    }
  }

  /** An executor's tasks share one copy of the weights. */
  public void checkPrediction(long weightBytes, Consumer<Notice> notes) {
    check("predicting", weightBytes, notes);
  }

  /** Fails if the tensors alone are too large, and warns if they leave too little for the rest. */
  private void check(String work, long tensorBytes, Consumer<Notice> notes) {
    long tensors = Math.floorDiv(tensorBytes + MIB - 1, MIB);
    if (!isLimited() || overhead() >= BASE_MIB + tensors) {
      return;
    }
    // Activations and the best epoch's weights come on top.
    long advised = BASE_MIB + 384 + tensors * 3 / 2;
    String problem =
        "%s needs at least %s MiB for tensors and about %s MiB for libtorch and the JVM outside each executor's heap, but %s gives %s MiB. YARN and Kubernetes kill an executor that takes more: start the application with --conf %s=%sm."
            .formatted(work, tensors, BASE_MIB, OVERHEAD, overhead(), OVERHEAD, advised);
    Require.that(!isEnforced() || tensors <= overhead(), problem);
    notes.accept(Notice.warning(problem));
  }

  private boolean isLimited() {
    return isEnforced() || conf.contains(OVERHEAD);
  }

  private boolean isEnforced() {
    String master = conf.get("spark.master", "");
    return master.equals("yarn") || master.startsWith("k8s:");
  }

  /** In MiB, as Spark works it out. */
  private long overhead() {
    if (conf.contains(OVERHEAD)) {
      return mebibytes(OVERHEAD, "0");
    }
    double usual = conf.getDouble("spark.kubernetes.memoryOverheadFactor", 0.1);
    double share = conf.getDouble("spark.executor.memoryOverheadFactor", usual);
    return Math.max(
        mebibytes("spark.executor.minMemoryOverhead", "384m"),
        (long) (share * mebibytes("spark.executor.memory", "1g")));
  }

  private long mebibytes(String key, String otherwise) {
    return JavaUtils.byteStringAs(conf.get(key, otherwise), ByteUnit.MiB);
  }
}
