package dev.lockstep.cluster.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Reads what each launcher's variables say of this process. Each answer is empty unless they are
 * set.
 *
 * @param folder where ranks meet whose launcher names no coordinator
 */
record PlacementReader(Variables variables, Path folder) {
  private static final String LOOPBACK = "127.0.0.1";

  /** torchrun's default, for platforms that name a host and no port. */
  private static final int USUAL_PORT = 29_500;

  Optional<Placement> lockstep() {
    if (!variables.has(Variables.RANK) && variables.has(Variables.WORLD_SIZE)) {
      if (variables.count(Variables.WORLD_SIZE, 1) == 1) {
        return Optional.of(Placement.alone("lockstep"));
      } else if (uncounted().isPresent()) {
        return uncounted().flatMap(this::inFolder);
      }
    }
    return place(RankVariables.LOCKSTEP, oneHost -> launchersFile());
  }

  private RendezvousPoint launchersFile() {
    String missing = Variables.COORDINATOR + " does not say where rank 0 is";
    Require.that(
        variables.has(Variables.MEETING_FILE),
        Variables.WORLD_SIZE + " asks for peers, but " + missing);
    return rendezvousFile("");
  }

  /** The other launchers, the innermost first. Reading one may fail, so each waits to be asked. */
  List<Supplier<Optional<Placement>>> foreign() {
    return List.of(
        this::torchrun,
        this::tfConfig,
        this::mpiLike,
        this::mpich,
        this::flux,
        this::slurm,
        this::kubeflowTrainer,
        this::sageMaker,
        () -> inFolder(RankVariables.AWS_BATCH));
  }

  Optional<RankVariables> uncounted() {
    return RankVariables.UNCOUNTED.stream()
        .filter(names -> variables.has(names.rank()))
        .findFirst();
  }

  private Optional<Placement> torchrun() {
    return place(RankVariables.TORCHRUN, this::torchrunsMaster);
  }

  private RendezvousPoint torchrunsMaster(boolean oneHost) {
    String host = variables.read("MASTER_ADDR", text -> text);
    int port = variables.count("MASTER_PORT", 1);
    RendezvousPoint.At at =
        variables.read("MASTER_PORT", text -> new RendezvousPoint.At(host, port));
    if (variables.text("TORCHELASTIC_USE_AGENT_STORE").equalsIgnoreCase("true")) {
      return new RendezvousPoint.InStore(at);
    }
    return oneHost ? new RendezvousPoint.At(LOOPBACK, port) : at;
  }

  private Optional<Placement> tfConfig() {
    TfConfig listed = TfConfig.of(variables);
    if (listed.cluster().isEmpty()) {
      listed.requireOnlyTask();
      return Optional.empty();
    }
    Supplier<Integer> index = () -> listed.checkedIndex("task.type", "task.index");
    Roles roles =
        variables.read(
            TfConfig.VARIABLE, text -> Roles.assign(listed, index.get(), EvalMethod.ALL));
    Require.that(
        roles.trainers().equals(roles.tasks()),
        "TF_CONFIG has parameter servers or a separate evaluator, which only lockstep train and lockstep evaluate can use");
    return Optional.of(roles.amongTrainers(variables));
  }

  private Optional<Placement> mpiLike() {
    return RankVariables.MPI_LIKE.stream()
        .filter(names -> names.areSetIn(variables))
        .findFirst()
        .flatMap(this::inFolder);
  }

  /** Slurm and Flux set these variables too, but they know more about the job. */
  private Optional<Placement> mpich() {
    boolean repeated =
        (Slurm.isStep(variables) && pmiRepeats("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"))
            || pmiRepeats(RankVariables.FLUX.rank(), RankVariables.FLUX.size());
    return repeated ? Optional.empty() : inFolder(RankVariables.MPICH);
  }

  private boolean pmiRepeats(String rank, String size) {
    return !variables.has("MPI_LOCALNRANKS")
        && variables.text("PMI_RANK").equals(variables.text(rank))
        && variables.text("PMI_SIZE").equals(variables.text(size));
  }

  private Optional<Placement> flux() {
    RankVariables names = RankVariables.FLUX;
    if (!names.areSetIn(variables)) {
      return Optional.empty();
    }
    int size = variables.count(names.size(), 1);
    int localSize = variables.text("FLUX_JOB_NNODES").equals("1") ? size : 0;
    String id = names.jobIn(variables);
    return checked(names, size, localSize, id, oneHost -> rendezvousFile(id));
  }

  private Optional<Placement> slurm() {
    if (!Slurm.isStep(variables)) {
      return Optional.empty();
    }
    String job = variables.read("SLURM_JOB_ID", text -> text);
    String step = variables.read(ofStep("ID", "SLURM_STEPID"), text -> text);
    List<String> hosts = variables.read(ofStep("NODELIST", "SLURM_JOB_NODELIST"), Slurm::hosts);
    String layout = ofStep("TASKS_PER_NODE", "SLURM_TASKS_PER_NODE");
    List<Integer> tasks =
        variables.has(layout) ? variables.read(layout, Slurm::tasksPerNode) : List.of();
    int node = variables.count("SLURM_NODEID", 0, 0);
    RendezvousPoint.At at =
        new RendezvousPoint.At(hosts.size() == 1 ? LOOPBACK : hosts.get(0), Slurm.port(job, step));
    RankVariables names =
        RankVariables.of("Slurm", "SLURM_PROCID", ofStep("NUM_TASKS", "SLURM_NTASKS"), "");
    int localSize = node < tasks.size() ? tasks.get(node) : 0;
    return checked(
        names, variables.count(names.size(), 1), localSize, job + "." + step, oneHost -> at);
  }

  private String ofStep(String suffix, String ofJob) {
    return variables.has("SLURM_STEP_" + suffix) || !variables.has(ofJob)
        ? "SLURM_STEP_" + suffix
        : ofJob;
  }

  /**
   * These are torchrun's flags as variables. With no torchrun a pod is one process, and {@link
   * GpuChoice} gives it the GPUs of those that PET_NPROC_PER_NODE asks for.
   */
  private Optional<Placement> kubeflowTrainer() {
    RankVariables names = RankVariables.KUBEFLOW_TRAINER;
    if (!names.areSetIn(variables)) {
      return Optional.empty();
    }
    String nodes = variables.read("PET_NNODES", text -> text.replaceFirst("^(\\d+):\\1$", "$1"));
    Require.that(
        !nodes.contains(":"),
        "PET_NNODES is the range "
            + Spelling.quote(nodes)
            + ", which only torchrun can settle. Put torchrun --no-python in front of the command.");
    int size = variables.with("PET_NNODES", nodes).count("PET_NNODES", 1);
    if (size == 1 && !variables.has("PET_NODE_RANK")) {
      return Optional.of(Placement.alone(names.starter()));
    }
    return checked(names, size, 0, "", oneHost -> master("PET_MASTER_ADDR", "PET_MASTER_PORT"));
  }

  private RendezvousPoint.At master(String hostName, String portName) {
    String host = variables.read(hostName, text -> text);
    int port = variables.count(portName, 1, USUAL_PORT);
    return variables.has(portName)
        ? variables.read(portName, text -> new RendezvousPoint.At(host, port))
        : new RendezvousPoint.At(host, port);
  }

  private Optional<Placement> sageMaker() {
    if (!variables.has("SM_HOSTS")) {
      return Optional.empty();
    }
    List<String> hosts = variables.read("SM_HOSTS", PlacementReader::names);
    if (hosts.size() <= 1) {
      return Optional.empty();
    }
    int rank = hosts.indexOf(variables.read("SM_CURRENT_HOST", text -> text));
    Require.that(rank >= 0, "SM_CURRENT_HOST is not among SM_HOSTS");
    RendezvousPoint point = overridden(() -> new RendezvousPoint.At(hosts.get(0), USUAL_PORT));
    String job = variables.text(Variables.JOB_ID);
    return Optional.of(new Placement("SageMaker", rank, hosts.size(), 0, point, job));
  }

  private static List<String> names(String json) {
    try {
      return Json.MAPPER.readerForListOf(String.class).readValue(json);
    } catch (JsonProcessingException e) {
      throw new BadInputException("it is not a JSON list of hosts", e);
    }
  }

  private Optional<Placement> inFolder(RankVariables names) {
    return place(names, oneHost -> rendezvousFile(names.jobIn(variables)));
  }

  private RendezvousPoint rendezvousFile(String id) {
    if (variables.has(Variables.MEETING_FILE)) {
      return new RendezvousPoint.InFile(Path.of(variables.text(Variables.MEETING_FILE)));
    }
    String job = Integer.toHexString((id + variables.text(Variables.JOB_ID)).hashCode());
    return new RendezvousPoint.InFile(folder.resolve(".lockstep-meeting-" + job));
  }

  private Optional<Placement> place(RankVariables names, Function<Boolean, RendezvousPoint> usual) {
    if (!names.areSetIn(variables)) {
      return Optional.empty();
    }
    int size = variables.count(names.size(), 1);
    int localSize = variables.count(names.localSize(), 1, 0);
    return checked(names, size, localSize, names.jobIn(variables), usual);
  }

  /** {@code usual} is told whether all ranks are on one host. */
  private Optional<Placement> checked(
      RankVariables names,
      int size,
      int localSize,
      String id,
      Function<Boolean, RendezvousPoint> usual) {
    int rank = variables.count(names.rank(), 0);
    Require.that(
        size <= Placement.MOST_RANKS,
        names.size() + " is " + size + ", and the limit is " + Placement.MOST_RANKS);
    String limit = names.size() + ", which is " + size;
    Require.that(rank < size, names.rank() + " is " + rank + ", but must be below " + limit);
    RendezvousPoint point =
        size == 1 ? new RendezvousPoint.None() : overridden(() -> usual.apply(localSize == size));
    String job = id + variables.text(Variables.JOB_ID);
    return Optional.of(new Placement(names.starter(), rank, size, localSize, point, job));
  }

  private RendezvousPoint overridden(Supplier<RendezvousPoint> usual) {
    return variables.has(Variables.COORDINATOR)
        ? variables.read(Variables.COORDINATOR, RendezvousPoint.At::parse)
        : usual.get();
  }
}
