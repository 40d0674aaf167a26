package dev.lockstep.cluster.internal;

import java.util.List;
import java.util.stream.Collectors;

/**
 * The variables in which one launcher numbers its processes. A name is empty where it has none.
 *
 * @param job those that tell its jobs apart
 */
record RankVariables(String starter, String rank, String size, String localSize, List<String> job) {
  static final RankVariables LOCKSTEP =
      of("lockstep", Variables.RANK, Variables.WORLD_SIZE, Variables.LOCAL_SIZE);

  /** Each agent has a restart count of its own, so that is no part of the job's id. */
  static final RankVariables TORCHRUN =
      of("torchrun or Kubeflow", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID");

  static final RankVariables MPICH =
      of("MPICH or Intel MPI", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "PMI_JOBID", "PALS_APID");

  /** Launchers that name no coordinator, and that may run inside a step of Slurm's. */
  static final List<RankVariables> MPI_LIKE =
      List.of(
          of(
              "Open MPI",
              "OMPI_COMM_WORLD_RANK",
              "OMPI_COMM_WORLD_SIZE",
              "OMPI_COMM_WORLD_LOCAL_SIZE",
              "PMIX_NAMESPACE",
              "OMPI_MCA_orte_hnp_uri"),
          of(
              "MVAPICH",
              "MV2_COMM_WORLD_RANK",
              "MV2_COMM_WORLD_SIZE",
              "MV2_COMM_WORLD_LOCAL_SIZE",
              "MPIRUN_ID"),
          of(
              "jsrun",
              "JSM_NAMESPACE_RANK",
              "JSM_NAMESPACE_SIZE",
              "JSM_NAMESPACE_LOCAL_SIZE",
              "LSB_JOBID",
              "PMIX_NAMESPACE"),
          of(
              "Horovod",
              "HOROVOD_RANK",
              "HOROVOD_SIZE",
              "HOROVOD_LOCAL_SIZE",
              "HOROVOD_GLOO_RENDEZVOUS_PORT"));

  /** It sets MPICH's variables too, but so does an mpiexec that one of its tasks runs. */
  static final RankVariables FLUX =
      of("Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", "FLUX_JOB_ID");

  static final RankVariables KUBEFLOW_TRAINER =
      of("Kubeflow Trainer", "PET_NODE_RANK", "PET_NNODES", "");

  static final RankVariables AWS_BATCH =
      of("AWS Batch", "AWS_BATCH_JOB_NODE_INDEX", "AWS_BATCH_JOB_NUM_NODES", "");

  /** Launchers that do not say how many processes they have started, so the user has to. */
  static final List<RankVariables> UNCOUNTED =
      List.of(
          of("PALS", "PALS_RANKID", Variables.WORLD_SIZE, "PALS_LOCAL_SIZE", "PALS_APID"),
          of("aprun", "ALPS_APP_PE", Variables.WORLD_SIZE, "", "ALPS_APP_ID"),
          of("a PMIx launcher", "PMIX_RANK", Variables.WORLD_SIZE, "", "PMIX_NAMESPACE"),
          of("Hydra", "PMI_ID", Variables.WORLD_SIZE, "MPI_LOCALNRANKS", "PMI_PORT"),
          of("an indexed Kubernetes Job", "JOB_COMPLETION_INDEX", Variables.WORLD_SIZE, ""));

  boolean areSetIn(Variables variables) {
    return variables.has(rank) || variables.has(size);
  }

  String jobIn(Variables variables) {
    return job.stream().map(variables::text).collect(Collectors.joining());
  }

  static RankVariables of(
      String starter, String rank, String size, String localSize, String... job) {
    return new RankVariables(starter, rank, size, localSize, List.of(job));
  }
}
