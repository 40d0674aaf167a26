package dev.lockstep.train;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.NativeLibrary;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** Tests that skip with no GPU. {@code checks/gpu/with-simulated} gives them two. */
@Tag("gpu")
abstract class OnGpus {
  @BeforeEach
  void needsAGpu() {
    assumeTrue(CudaDriver.survey().obstacle().isEmpty(), CudaDriver.survey().obstacle());
  }

  static boolean isSimulated() {
    return CudaDriver.survey().cards().get(0).name().equals("simulated");
  }

  /** One of the simulated driver's counts. */
  static long simulated(String count) {
    return NativeLibrary.getInstance("libcuda.so.1").getFunction(count).invokeLong(new Object[0]);
  }
}
