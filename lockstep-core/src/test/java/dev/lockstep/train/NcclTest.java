package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.NativeLibrary;
import dev.lockstep.Ranks;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Nccl;
import dev.lockstep.data.Dataset;
import dev.lockstep.nn.Loss;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NcclTest extends OnGpus {
  private static final String LOST = "NCCL has lost its connection";

  @AfterEach
  void mendTheNetwork() {
    System.clearProperty("simulated.nccl.at");
  }

  private static void needsTwoGpus() {
    assumeTrue(CudaDriver.survey().cards().size() > 1, "there is only one GPU");
  }

  /** A step of the toy network has two all-reduces: the gradient's, and then the loss's. */
  private static void strike(String fault, int allReduce) {
    assumeTrue(isSimulated(), "only the simulated NCCL fails on request");
    System.setProperty("simulated.nccl.fault", fault);
    System.setProperty("simulated.nccl.at", Integer.toString(allReduce));
  }

  private static Trainer.Builder onGpus(int replicas) {
    return Toy.classifier()
        .device(Device.CUDA)
        .replicas(replicas)
        .stepTimeout(Duration.ofSeconds(20));
  }

  /** On two GPUs in all. Returns rank 0's weights. */
  private static Tensors weights(int ranks, Dataset data) {
    return Ranks.run(ranks, world -> Toy.weights(onGpus(2 / ranks).communicator(world), data))
        .get(0);
  }

  @Test
  void aGroupOpensReducesAndCloses() {
    for (int round = 0; round < 3; round++) {
      try (Group alone = Group.alone();
          Nccl nccl = new Nccl(alone, 0, 1, 1);
          Scope scope = Scope.open()) {
        Tensor values = DeviceTensors.move(Tensor.of(new float[] {1, 2}), 0);
        nccl.allReduce(0, values);
        assertThat(values.toFloatArray()).containsExactly(1, 2);
      }
    }
  }

  /** Two ranks are threads of one process here, as Spark's tasks are. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void noThreadTakesMemoryWhileAnAllReduceIsQueuedOnOnlySomeGpus(int ranks) {
    needsTwoGpus();
    Dataset data = Toy.signs(1000);
    long before = isSimulated() ? simulated("simulatedDeadlocks") : 0;
    Toy.assertClose(
        weights(ranks, data), Toy.weights(Toy.classifier().device(Device.CPU), data), 1e-4);
    if (isSimulated()) {
      assertThat(simulated("simulatedDeadlocks")).isEqualTo(before);
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 5", "1, 6", "2, 5", "2, 6"})
  void aNetworkErrorEndsTheRunByNameAndItsStepIsNotSaved(
      int ranks, int allReduce, @TempDir Path folder) {
    strike("network", allReduce);
    // As torchrun leaves it.
    NativeLibrary.getProcess()
        .getFunction("setenv")
        .invokeInt(new Object[] {"TORCH_NCCL_ASYNC_ERROR_HANDLING", "1", 1});
    Dataset data = Toy.signs(80);
    Checkpoints checkpoints = Checkpoints.in(folder).everySteps(1).keep(10);
    assertThat(
            Ranks.failures(
                ranks,
                world ->
                    Toy.weights(
                        onGpus(2 / ranks).communicator(world).checkpoints(checkpoints), data)))
        .allSatisfy(thrown -> assertThat(thrown).hasMessageContaining(LOST));
    assertThat(CheckpointFolder.checkpointsIn(folder)).hasSize(2);
  }

  @Test
  void aCudaErrorIsThrownAndLeavesTheJvmRunning() {
    strike("cuda", 3);
    assertThatThrownBy(() -> weights(1, Toy.signs(80))).hasMessageContaining("CUDA error");
  }

  @Test
  void weightsThatMayHoldPartOfASumAreNotHandedOver() {
    strike("network", 2);
    try (Replicas replicas = twoReplicas()) {
      assertThatThrownBy(() -> replicas.run(NcclTest::step)).hasMessageContaining(LOST);
      assertThatThrownBy(replicas::model).hasMessageContaining("part of a step");
      assertThatThrownBy(() -> replicas.run(NcclTest::step)).hasMessageContaining("part of a step");
    }
  }

  @Test
  void anExceptionOnOneReplicaDoesNotCutTheStepBeforeShort() {
    needsTwoGpus();
    try (Replicas broken = twoReplicas();
        Replicas unbroken = twoReplicas()) {
      assertThatThrownBy(
              () ->
                  broken.run(
                      replica -> {
                        step(replica);
                        replica.barrier();
                        if (replica.worker() == 1) {
                          throw new IllegalStateException("replica 1 broke");
                        }
                      }))
          .hasMessageContaining("replica 1 broke");
      broken.run(NcclTest::step);
      unbroken.run(NcclTest::step);
      unbroken.run(NcclTest::step);
      Toy.assertClose(broken.model().module().state(), unbroken.model().module().state(), 1e-6);
    }
  }

  @Test
  void aFitAcrossHostsDoesNotUseAnNcclThatAnEarlierFitTiedToLoopback() {
    needsTwoGpus();
    assumeTrue(System.getenv("NCCL_SOCKET_IFNAME") == null, "the interface is the user's choice");
    Dataset data = Toy.signs(40);
    Tensors expected = weights(2, data);
    List<String> notices = new CopyOnWriteArrayList<>();
    List<Tensors> acrossHosts =
        Ranks.run(
            2,
            rank -> Map.of("LOCKSTEP_HOST", "host" + rank, "LOCKSTEP_GPUS", "" + rank),
            world ->
                Toy.weights(onGpus(1).communicator(world).listener(Toy.noticing(notices)), data));
    Toy.assertClose(acrossHosts.get(0), expected, 1e-6);
    assertThat(notices).singleElement().asString().contains("lo for one host", "through the host");
  }

  private static Replicas twoReplicas() {
    return Replicas.builder()
        .model(Toy::network)
        .device(Device.CUDA)
        .replicas(2)
        .stepTimeout(Duration.ofSeconds(20))
        .build();
  }

  private static void step(Replica replica) {
    replica.step(Loss.mean(replica.model().forward(Tensor.ones(3, 4).mul(replica.worker() + 1))));
  }
}
