package dev.lockstep.train;

import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.GpuChoice;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.NcclEnvironment;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import dev.lockstep.tensor.internal.ops.Autocast;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * What a trainer is to compute on, and in which precision.
 *
 * @param gpusPerProcess 0 if it is not set
 * @param eager whether nothing is to be planned
 */
record Hardware(Device device, int gpusPerProcess, Precision precision, boolean eager) {
  static final Hardware CPU = new Hardware(Device.CPU, 0, Precision.FP32, false);

  /**
   * What one process has got.
   *
   * @param ncclFits whether every worker of the job has a GPU to itself, and every rank's NCCL can
   *     reach the others
   */
  record Taken(
      GpuChoice.Chosen chosen, boolean ncclFits, Precision precision, List<Notice> notices) {
    boolean onGpus() {
      return !chosen.cards().isEmpty();
    }

    @Override
    public String toString() {
      List<String> cards = chosen.cards().stream().map(Object::toString).toList();
      return (onGpus() ? Spelling.list(cards) : "the CPU") + ", in " + Setting.spell(precision);
    }
  }

  /**
   * All ranks call it. {@code replicas} is 0 if it is not set. What does not train is in float32.
   */
  Taken take(Group ranks, int replicas, boolean trains) {
    if (!trains && precision != Precision.FP32) {
      return new Hardware(device, gpusPerProcess, Precision.FP32, eager)
          .take(ranks, replicas, false);
    }
    Variables variables = ranks.session().variables();
    // Processes that each train alone, as a search's do, still divide their host's GPUs.
    int localRank =
        ranks.size() == 1 ? variables.count(Variables.LOCAL_RANK, 0, 0) : ranks.localRank();
    GpuChoice.Chosen own =
        new GpuChoice(needed(), gpusFor(replicas), gpusPerProcess == 0, localRank, variables)
            .among(CudaDriver::survey);
    String host = ranks.members().get(ranks.rank()).host();
    Packet mine = new Packet().put(NcclEnvironment.obstacle(ranks).orElse(""));
    own.cards().forEach(card -> mine.put(host + "/" + card.uuid()));
    List<String> cards = new ArrayList<>();
    List<String> obstacles = new ArrayList<>();
    List<String> without = new ArrayList<>();
    List<byte[]> all = ranks.gather("the choice of devices", mine.bytes());
    for (int rank = 0; rank < all.size(); rank++) {
      Packet.Reader theirs = new Packet.Reader(all.get(rank));
      obstacles.add(theirs.text());
      if (!theirs.hasMore()) {
        without.add(ranks.members().get(rank).toString());
      }
      while (theirs.hasMore()) {
        cards.add(theirs.text());
      }
    }
    if (!without.isEmpty() && !own.cards().isEmpty()) {
      String reason = "there is none for " + Spelling.list(without);
      Require.that(needed() != Device.CUDA, "the device is cuda, but " + reason);
      own = new GpuChoice.Chosen(List.of(), reason);
    }
    if (Set.copyOf(cards).size() < cards.size()) {
      obstacles.add(0, "workers share a GPU");
    }
    obstacles.removeIf(obstacle -> obstacle.isEmpty() || cards.size() <= 1);
    String effect = ", so gradients go through the host and not through NCCL";
    List<Notice> notices =
        obstacles.isEmpty() ? List.of() : List.of(Notice.info(obstacles.get(0) + effect));
    return new Taken(
        own,
        notices.isEmpty(),
        precision,
        own.cards().isEmpty() ? noticesOfCpu(own.reason()) : notices);
  }

  /** For a worker of parameter servers. */
  Taken takeAlone(int replicas) {
    Require.that(
        precision != Precision.FP16,
        "parameter servers do not scale the loss, which fp16 needs; use bf16");
    GpuChoice.Chosen own = GpuChoice.forProcess(needed(), gpusFor(replicas), gpusPerProcess == 0);
    return new Taken(
        own, false, precision, own.cards().isEmpty() ? noticesOfCpu(own.reason()) : List.of());
  }

  /**
   * Inputs go to the GPU now. Ids and labels can be checked on the host without waiting, and follow
   * when they are used.
   */
  static Batch sendAhead(Batch batch, int place) {
    UnaryOperator<Tensor> send =
        input ->
            input.dtype() == DType.INT64 || input.dtype() == DType.INT32
                ? input
                : DeviceTensors.send(input, place);
    return place == Gpus.HOST ? batch : new Batch(batch.inputs().map(send), batch.labels());
  }

  /** For one worker. */
  Planner planner(Module model, boolean onGpu) {
    boolean bf16 = precision == Precision.BF16;
    String refusal = null;
    if (eager) {
      refusal = "that was asked for";
    } else if (onGpu) {
      refusal = "it runs on a GPU";
    } else if (bf16 && !Cores.haveBf16()) {
      refusal = "this CPU has no bf16 instructions";
    }
    return new Planner(model, bf16, refusal);
  }

  <T> T forward(Supplier<T> pass) {
    return precision == Precision.FP32
        ? pass.get()
        : Autocast.in(precision == Precision.BF16 ? DType.BFLOAT16 : DType.FLOAT16, pass);
  }

  private int gpusFor(int replicas) {
    Require.that(
        gpusPerProcess == 0 || replicas == 0 || replicas == gpusPerProcess,
        "gpus_per_proc is "
            + gpusPerProcess
            + " and replicas is "
            + replicas
            + ", but each GPU is one replica; set just one");
    return Math.max(gpusPerProcess, replicas);
  }

  /** Asking for GPUs by their number is asking for GPUs. */
  private Device needed() {
    Require.that(
        gpusPerProcess == 0 || device != Device.CPU, "gpus_per_proc is set, but the device is cpu");
    return gpusPerProcess > 0 ? Device.CUDA : device;
  }

  private List<Notice> noticesOfCpu(String reason) {
    Require.that(
        precision != Precision.FP16,
        "the precision fp16 needs a GPU"
            + (reason.isEmpty() ? "" : ", but " + reason)
            + ". On the CPU, use bf16.");
    List<Notice> notices = new ArrayList<>();
    if (!reason.isEmpty() && !CudaDriver.survey().cards().isEmpty()) {
      notices.add(Notice.info("the GPUs are not used: " + reason));
    }
    if (precision == Precision.BF16 && !Cores.haveBf16()) {
      notices.add(
          Notice.warning("this CPU has no bf16 instructions, so bf16 is slower than fp32 here"));
    }
    return notices;
  }
}
