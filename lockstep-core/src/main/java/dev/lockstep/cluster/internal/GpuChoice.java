package dev.lockstep.cluster.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a process asks for, and where it stands.
 *
 * @param count how many GPUs it takes, or 0 if the user has not said
 * @param mayShare whether its replicas may double up where there are too few
 */
public record GpuChoice(
    Device device, int count, boolean mayShare, int localRank, Variables variables) {
  private static final String VISIBLE = "CUDA_VISIBLE_DEVICES";
  private static final List<String> LOCAL_RANKS =
      List.of(
          Variables.LOCAL_RANK,
          "LOCAL_RANK",
          "OMPI_COMM_WORLD_LOCAL_RANK",
          "MPI_LOCALRANKID",
          "SLURM_LOCALID");
  private static final String PER_POD = "PET_NPROC_PER_NODE";
  private static final List<String> OF_SLURM = List.of("SLURM_STEP_GPUS", "SLURM_JOB_GPUS");

  /** A GPU for each replica; or none, and why. */
  public record Chosen(List<CudaDriver.Card> cards, String reason) {
    /** The places of the replicas, or just the host. */
    public int place(int replica) {
      return cards.isEmpty() ? Gpus.HOST : cards.get(replica % cards.size()).ordinal();
    }
  }

  /** For a process that meets no group, and knows its local rank from its launcher alone. */
  public static Chosen forProcess(Device device, int count, boolean mayShare) {
    Variables variables = Variables.ofProcess();
    Optional<String> name = LOCAL_RANKS.stream().filter(variables::has).findFirst();
    int localRank = name.map(found -> variables.count(found, 0)).orElse(0);
    return new GpuChoice(device, count, mayShare, localRank, variables).among(CudaDriver::survey);
  }

  /** The driver has applied {@code CUDA_VISIBLE_DEVICES} and any cgroup to what it surveys. */
  public Chosen among(Supplier<CudaDriver.Survey> driver) {
    if (device == Device.CPU) {
      return new Chosen(List.of(), "");
    }
    CudaDriver.Survey survey = driver.get();
    if (!survey.obstacle().isEmpty()) {
      boolean hidden = survey.cards().isEmpty() && variables.all().containsKey(VISIBLE);
      String setting = ", and " + VISIBLE + " is " + Spelling.quote(variables.text(VISIBLE));
      return none(survey.obstacle() + (hidden ? setting : ""));
    }
    if (device == Device.AUTO
        && variables.has("SLURM_JOB_ID")
        && !variables.has(VISIBLE)
        && OF_SLURM.stream().noneMatch(variables::has)) {
      return none("Slurm has allocated no GPU to this job");
    }
    List<CudaDriver.Card> given =
        variables.has(Variables.GPUS)
            ? named(Variables.GPUS, survey.cards())
            : allocated(survey.cards());
    List<CudaDriver.Card> allowed = given.stream().filter(CudaDriver.Card::isSupported).toList();
    if (allowed.isEmpty()) {
      return none(
          "no GPU is new enough: " + Spelling.list(given.stream().map(Object::toString).toList()));
    }
    String limit = ", but this process may use " + Spelling.count(allowed.size(), "GPU");
    Require.that(mayShare || count <= allowed.size(), "gpus_per_proc is " + count + limit);
    int taken = count > 0 ? count : usualCount(allowed.size());
    IntStream turns = IntStream.range(localRank * taken, (localRank + 1) * taken);
    return new Chosen(turns.mapToObj(turn -> allowed.get(turn % allowed.size())).toList(), "");
  }

  /**
   * Kubeflow Trainer asks torchrun for a process on each of a pod's GPUs. Where nothing has started
   * those, the pod's one process stands for them all.
   */
  private int usualCount(int allowed) {
    if (!variables.has(PER_POD) || variables.has("RANK") || variables.has(Variables.RANK)) {
      return 1;
    }
    return List.of("auto", "gpu", "cpu").contains(variables.text(PER_POD))
        ? allowed
        : Math.min(allowed, variables.count(PER_POD, 1));
  }

  private List<CudaDriver.Card> allocated(List<CudaDriver.Card> visible) {
    return OF_SLURM.stream()
        .filter(name -> variables.has(name) && !variables.has(VISIBLE))
        .findFirst()
        .map(name -> named(name, visible))
        .orElse(visible);
  }

  /**
   * Schedulers number a host's GPUs. A process that sees as many as it was given is confined to
   * those.
   */
  private List<CudaDriver.Card> named(String variable, List<CudaDriver.Card> visible) {
    List<String> names =
        Stream.of(variables.text(variable).split("\\s*,\\s*", -1)).distinct().toList();
    if (names.size() >= visible.size()) {
      return visible;
    }
    List<String> shown = List.of(variables.text(VISIBLE).split("\\s*,\\s*", -1));
    List<CudaDriver.Card> cards = new ArrayList<>();
    for (String name : names) {
      int number = name.matches("\\d{1,4}") ? Integer.parseInt(name) : -1;
      int ordinal = shown.containsAll(names) ? shown.indexOf(name) : number;
      String seen = ", and this process sees " + Spelling.count(visible.size(), "GPU");
      Require.that(
          ordinal >= 0 && ordinal < visible.size(),
          variable + " names the GPU " + Spelling.quote(name) + seen);
      cards.add(visible.get(ordinal));
    }
    return cards;
  }

  private Chosen none(String reason) {
    Require.that(device != Device.CUDA, "the device is cuda, but " + reason);
    return new Chosen(List.of(), reason);
  }
}
