package dev.lockstep.cluster.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** Recognises what started this process by its variables. The innermost launcher wins. */
public final class Starters {
  private static final String LOOPBACK = "127.0.0.1";

  private final Variables variables;
  private final Path folder;

  private Starters(Variables variables, Path folder) {
    this.variables = variables;
    this.folder = folder;
  }

  /** {@code folder} is where ranks meet whose launcher names no coordinator. */
  public static Placement detect(Variables variables, Path folder) {
    Starters known = new Starters(variables, folder);
    return known
        .lockstep()
        .or(known::torchrun)
        .or(known::tfConfig)
        .or(known::openMpi)
        .or(known::mpich)
        .or(known::slurm)
        .orElse(Placement.ALONE);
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

  private Optional<Placement> lockstep() {
    return place(
        "lockstep",
        Variables.RANK,
        Variables.WORLD_SIZE,
        Variables.LOCAL_SIZE,
        "",
        oneHost -> {
          Require.that(
              variables.has(Variables.MEETING_FILE),
              Variables.WORLD_SIZE
                  + " asks for peers, but "
                  + Variables.COORDINATOR
                  + " does not say where rank 0 is");
          return new Meeting.InFile(Path.of(variables.text(Variables.MEETING_FILE)));
        });
  }

  private Optional<Placement> torchrun() {
    String id = variables.text("TORCHELASTIC_RUN_ID") + "/" + variables.restarts();
    return place(
        "torchrun or Kubeflow",
        "RANK",
        "WORLD_SIZE",
        "LOCAL_WORLD_SIZE",
        id,
        oneHost -> {
          String host = variables.read("MASTER_ADDR", text -> text);
          int port = variables.count("MASTER_PORT", 1);
          Meeting.At at = variables.read("MASTER_PORT", text -> new Meeting.At(host, port));
          if (variables.text("TORCHELASTIC_USE_AGENT_STORE").equalsIgnoreCase("true")) {
            return new Meeting.InStore(at);
          }
          return oneHost ? new Meeting.At(LOOPBACK, port) : at;
        });
  }

  private Optional<Placement> tfConfig() {
    TfConfig listed = TfConfig.of(variables);
    if (listed.cluster().isEmpty()) {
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

  private Optional<Placement> openMpi() {
    String id = variables.text("PMIX_NAMESPACE") + variables.text("OMPI_MCA_orte_hnp_uri");
    return place(
        "Open MPI",
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_SIZE",
        id,
        oneHost -> inFolder(id));
  }

  /** Slurm's own PMI plug-in sets these variables too, but it knows where rank 0 is. */
  private Optional<Placement> mpich() {
    if (isSlurmStep()
        && !variables.has("MPI_LOCALNRANKS")
        && variables.text("PMI_RANK").equals(variables.text("SLURM_PROCID"))
        && variables.text("PMI_SIZE").equals(variables.text("SLURM_STEP_NUM_TASKS"))) {
      return Optional.empty();
    }
    return place(
        "MPICH or Intel MPI",
        "PMI_RANK",
        "PMI_SIZE",
        "MPI_LOCALNRANKS",
        "",
        oneHost -> inFolder(""));
  }

  private Optional<Placement> slurm() {
    if (!isSlurmStep()) {
      return Optional.empty();
    }
    String job = variables.read("SLURM_JOB_ID", text -> text);
    String step = variables.read(ofStep("ID", "SLURM_STEPID"), text -> text);
    List<String> hosts = variables.read(ofStep("NODELIST", "SLURM_JOB_NODELIST"), Slurm::hosts);
    String layout = ofStep("TASKS_PER_NODE", "SLURM_TASKS_PER_NODE");
    List<Integer> tasks =
        variables.has(layout) ? variables.read(layout, Slurm::tasksPerNode) : List.of();
    int node = variables.count("SLURM_NODEID", 0, 0);
    Meeting.At at =
        new Meeting.At(hosts.size() == 1 ? LOOPBACK : hosts.get(0), Slurm.port(job, step));
    return Optional.of(
        checked(
            "Slurm",
            "SLURM_PROCID",
            "SLURM_STEP_NUM_TASKS",
            node < tasks.size() ? tasks.get(node) : 0,
            job + "." + step,
            oneHost -> at));
  }

  /**
   * A batch script has a task's other variables, but is one process. So is {@code srun --pty bash}.
   */
  private boolean isSlurmStep() {
    return variables.has("SLURM_STEP_NUM_TASKS") && !variables.has("SLURM_PTY_PORT");
  }

  private String ofStep(String suffix, String ofJob) {
    return variables.has("SLURM_STEP_" + suffix) || !variables.has(ofJob)
        ? "SLURM_STEP_" + suffix
        : ofJob;
  }

  private Meeting inFolder(String id) {
    if (variables.has(Variables.MEETING_FILE)) {
      return new Meeting.InFile(Path.of(variables.text(Variables.MEETING_FILE)));
    }
    return new Meeting.InFile(
        folder.resolve(
            ".lockstep-meeting-"
                + Integer.toHexString((id + variables.text(Variables.JOB_ID)).hashCode())));
  }

  private Optional<Placement> place(
      String starter,
      String rank,
      String size,
      String localSize,
      String id,
      Function<Boolean, Meeting> meeting) {
    return variables.has(rank) || variables.has(size)
        ? Optional.of(checked(starter, rank, size, variables.count(localSize, 1, 0), id, meeting))
        : Optional.empty();
  }

  /** {@code meeting} is told whether all ranks are on one host. */
  private Placement checked(
      String starter,
      String rankName,
      String sizeName,
      int localSize,
      String id,
      Function<Boolean, Meeting> meeting) {
    int size = variables.count(sizeName, 1);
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
        size == 1 ? new Meeting.None() : overridden(() -> meeting.apply(localSize == size)),
        id + variables.text(Variables.JOB_ID));
  }

  private Meeting overridden(Supplier<Meeting> usual) {
    return variables.has(Variables.COORDINATOR)
        ? variables.read(Variables.COORDINATOR, Meeting.At::parse)
        : usual.get();
  }
}
