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
import java.util.stream.Stream;

/**
 * Recognises what started this process by its variables. The innermost launcher wins, but a process
 * that any of them shows to be one of several is never placed alone.
 */
public final class ClusterEnvironments {
  private static final String LOOPBACK = "127.0.0.1";

  /** torchrun's default, for platforms that name a host and no port. */
  private static final int USUAL_PORT = 29_500;

  /** They place no process, but above 0 they show that there are others. */
  private static final List<String> PARTIAL = List.of("SLURM_PROCID", "LOCAL_RANK", "NODE_RANK");

  private static final String OR_ALONE =
      "If each process is meant to work by itself, set " + Variables.WORLD_SIZE + "=1.";

  private final Variables variables;
  private final Path folder;

  private ClusterEnvironments(Variables variables, Path folder) {
    this.variables = variables;
    this.folder = folder;
  }

  /** {@code folder} is where ranks meet whose launcher names no coordinator. */
  public static Placement detect(Variables variables, Path folder) {
    ClusterEnvironments known = new ClusterEnvironments(variables, folder);
    return known.lockstep().orElseGet(known::foreign);
  }

  /** For a process that {@code source} makes the only one of its job. */
  public static void requireOnlyProcess(Variables variables, String source) {
    Placement placement = detect(variables, Path.of(""));
    if (placement.size() > 1) {
      throw contradiction(source, placement);
    }
  }

  /** For a lone process inside an allocation of several, how to use the rest. */
  public static Optional<String> advice(Variables variables) {
    if (!detect(variables, Path.of("")).equals(Placement.ALONE)) {
      return Optional.empty();
    }
    int tasks = variables.count("SLURM_NTASKS", 1, 1);
    int nodes = variables.count("SLURM_JOB_NUM_NODES", 1, 1);
    if (tasks > 1 || nodes > 1) {
      return Optional.of(
          "this is one process, in a Slurm allocation of "
              + Spelling.count(Math.max(tasks, nodes), "task")
              + " on "
              + Spelling.count(nodes, "node")
              + ". To use them all, put srun in front of the command.");
    }
    return Hosts.ofOar(variables).size() > 1
        ? Optional.of(
            "this is one process, in an OAR job of several hosts. To use them all, start it with lockstep run.")
        : Optional.empty();
  }

  /** Our own variables are the user's last word, so no others are held against them. */
  private Optional<Placement> lockstep() {
    if (!variables.has(Variables.RANK) && variables.has(Variables.WORLD_SIZE)) {
      if (variables.count(Variables.WORLD_SIZE, 1) == 1) {
        return Optional.of(new Placement("lockstep", 0, 1, 1, new RendezvousPoint.None(), ""));
      } else if (uncounted().isPresent()) {
        return uncounted().flatMap(this::inFolder);
      }
    }
    return place(
        RankVariables.LOCKSTEP,
        oneHost -> {
          Require.that(
              variables.has(Variables.MEETING_FILE),
              Variables.WORLD_SIZE
                  + " asks for peers, but "
                  + Variables.COORDINATOR
                  + " does not say where rank 0 is");
          return meetingFile("");
        });
  }

  private Placement foreign() {
    Stream<Supplier<Optional<Placement>>> launchers =
        Stream.of(
            this::torchrun,
            this::tfConfig,
            this::mpiLike,
            this::mpich,
            this::flux,
            this::slurm,
            this::kubeflowTrainer,
            this::sageMaker,
            () -> inFolder(RankVariables.AWS_BATCH));
    Optional<Placement> lone = Optional.empty();
    for (Supplier<Optional<Placement>> launcher : launchers.toList()) {
      Optional<Placement> found = launcher.get();
      if (found.isPresent() && found.get().size() > 1 && lone.isPresent()) {
        throw contradiction(lone.get().starter(), found.get());
      } else if (found.isPresent() && (found.get().size() > 1 || isUnderTorchrun())) {
        return found.get();
      }
      lone = lone.or(() -> found);
    }
    requireNoSignOfOthers(lone.isPresent());
    return lone.orElse(Placement.ALONE);
  }

  /** Its agents count their own nodes, and an elastic job may start on one. */
  private boolean isUnderTorchrun() {
    return variables.has("TORCHELASTIC_RUN_ID");
  }

  private void requireNoSignOfOthers(boolean counted) {
    uncounted()
        .filter(names -> !counted || variables.count(names.rank(), 0) > 0)
        .ifPresent(
            names -> {
              throw new BadInputException(
                  names.rank()
                      + " shows that "
                      + names.starter()
                      + " has started this process, but not how many there are. Set "
                      + Variables.WORLD_SIZE
                      + " to their number. "
                      + OR_ALONE);
            });
    for (String name : PARTIAL) {
      Require.that(
          !variables.text(name).matches("0*[1-9]\\d*"),
          name
              + " is "
              + variables.text(name)
              + ", so this process is one of several, but no variable places it among them. Set "
              + Variables.RANK
              + ", "
              + Variables.WORLD_SIZE
              + " and "
              + Variables.COORDINATOR
              + ". "
              + OR_ALONE);
    }
  }

  private static BadInputException contradiction(String source, Placement several) {
    return new BadInputException(
        "the settings of "
            + source
            + " make this the only process, but "
            + several.starter()
            + " has started it as rank "
            + several.rank()
            + " of "
            + several.size()
            + ". Unset them, so that the processes are one job. "
            + OR_ALONE);
  }

  private Optional<RankVariables> uncounted() {
    return RankVariables.UNCOUNTED.stream()
        .filter(names -> variables.has(names.rank()))
        .findFirst();
  }

  private Optional<Placement> torchrun() {
    return place(
        RankVariables.TORCHRUN,
        oneHost -> {
          String host = variables.read("MASTER_ADDR", text -> text);
          int port = variables.count("MASTER_PORT", 1);
          RendezvousPoint.At at =
              variables.read("MASTER_PORT", text -> new RendezvousPoint.At(host, port));
          if (variables.text("TORCHELASTIC_USE_AGENT_STORE").equalsIgnoreCase("true")) {
            return new RendezvousPoint.InStore(at);
          }
          return oneHost ? new RendezvousPoint.At(LOOPBACK, port) : at;
        });
  }

  private Optional<Placement> tfConfig() {
    TfConfig listed = TfConfig.of(variables);
    if (listed.cluster().isEmpty()) {
      listed.requireOnlyTask();
      return Optional.empty();
    }
    Roles roles =
        variables.read(
            TfConfig.VARIABLE,
            text ->
                Roles.assign(
                    listed, listed.checkedIndex("task.type", "task.index"), EvalMethod.ALL));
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
    String id = names.jobIn(variables);
    return Optional.of(
        checked(
            names.starter(),
            names.rank(),
            names.size(),
            size,
            variables.text("FLUX_JOB_NNODES").equals("1") ? size : 0,
            id,
            oneHost -> meetingFile(id)));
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
    String size = ofStep("NUM_TASKS", "SLURM_NTASKS");
    return Optional.of(
        checked(
            "Slurm",
            "SLURM_PROCID",
            size,
            variables.count(size, 1),
            node < tasks.size() ? tasks.get(node) : 0,
            job + "." + step,
            oneHost -> at));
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
    if (!variables.has("PET_NNODES") && !variables.has("PET_NODE_RANK")) {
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
      return Optional.of(
          new Placement("Kubeflow Trainer", 0, 1, 1, new RendezvousPoint.None(), ""));
    }
    return Optional.of(
        checked(
            "Kubeflow Trainer",
            "PET_NODE_RANK",
            "PET_NNODES",
            size,
            0,
            "",
            oneHost -> {
              String host = variables.read("PET_MASTER_ADDR", text -> text);
              int port = variables.count("PET_MASTER_PORT", 1, USUAL_PORT);
              return variables.has("PET_MASTER_PORT")
                  ? variables.read("PET_MASTER_PORT", text -> new RendezvousPoint.At(host, port))
                  : new RendezvousPoint.At(host, port);
            }));
  }

  private Optional<Placement> sageMaker() {
    if (!variables.has("SM_HOSTS")) {
      return Optional.empty();
    }
    List<String> hosts = variables.read("SM_HOSTS", ClusterEnvironments::names);
    if (hosts.size() <= 1) {
      return Optional.empty();
    }
    int rank = hosts.indexOf(variables.read("SM_CURRENT_HOST", text -> text));
    Require.that(rank >= 0, "SM_CURRENT_HOST is not among SM_HOSTS");
    return Optional.of(
        new Placement(
            "SageMaker",
            rank,
            hosts.size(),
            0,
            overridden(() -> new RendezvousPoint.At(hosts.get(0), USUAL_PORT)),
            variables.text(Variables.JOB_ID)));
  }

  private static List<String> names(String json) {
    try {
      return Json.MAPPER.readerForListOf(String.class).readValue(json);
    } catch (JsonProcessingException e) {
      throw new BadInputException("it is not a JSON list of hosts", e);
    }
  }

  private Optional<Placement> inFolder(RankVariables names) {
    return place(names, oneHost -> meetingFile(names.jobIn(variables)));
  }

  private RendezvousPoint meetingFile(String id) {
    if (variables.has(Variables.MEETING_FILE)) {
      return new RendezvousPoint.InFile(Path.of(variables.text(Variables.MEETING_FILE)));
    }
    return new RendezvousPoint.InFile(
        folder.resolve(
            ".lockstep-meeting-"
                + Integer.toHexString((id + variables.text(Variables.JOB_ID)).hashCode())));
  }

  private Optional<Placement> place(
      RankVariables names, Function<Boolean, RendezvousPoint> meeting) {
    return names.areSetIn(variables)
        ? Optional.of(
            checked(
                names.starter(),
                names.rank(),
                names.size(),
                variables.count(names.size(), 1),
                variables.count(names.localSize(), 1, 0),
                names.jobIn(variables),
                meeting))
        : Optional.empty();
  }

  /** {@code meeting} is told whether all ranks are on one host. */
  private Placement checked(
      String starter,
      String rankName,
      String sizeName,
      int size,
      int localSize,
      String id,
      Function<Boolean, RendezvousPoint> meeting) {
    int rank = variables.count(rankName, 0);
    Require.that(
        size <= Placement.MOST_RANKS,
        sizeName + " is " + size + ", and the limit is " + Placement.MOST_RANKS);
    Require.that(
        rank < size,
        rankName + " is " + rank + ", but must be below " + sizeName + ", which is " + size);
    return new Placement(
        starter,
        rank,
        size,
        localSize,
        size == 1 ? new RendezvousPoint.None() : overridden(() -> meeting.apply(localSize == size)),
        id + variables.text(Variables.JOB_ID));
  }

  private RendezvousPoint overridden(Supplier<RendezvousPoint> usual) {
    return variables.has(Variables.COORDINATOR)
        ? variables.read(Variables.COORDINATOR, RendezvousPoint.At::parse)
        : usual.get();
  }
}
