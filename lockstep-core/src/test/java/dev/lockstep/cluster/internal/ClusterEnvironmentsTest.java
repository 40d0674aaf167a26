package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClusterEnvironmentsTest {
  private static final String BATCH =
      "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_NUM_NODES=4 SLURM_JOB_NODELIST=n[1-4] SLURM_TASKS_PER_NODE=2(x4)";
  private static final String STEP =
      BATCH
          + " SLURM_STEP_ID=1 SLURM_PROCID=4 SLURM_NODEID=2 SLURM_STEP_NUM_TASKS=5 SLURM_STEP_NODELIST=n[2-4] SLURM_STEP_TASKS_PER_NODE=2(x2),1";
  private static final String MPICH = " PMI_RANK=1 PMI_SIZE=6 MPI_LOCALNRANKS=3";
  private static final String OPEN_MPI = " OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=7";
  private static final String TF =
      " TF_CONFIG={\"cluster\":{\"worker\":[\"b:2\",\"c:3\"],\"chief\":[\"a:1\"]},\"task\":{\"type\":\"worker\",\"index\":1}}";
  private static final String TORCH = " RANK=3 WORLD_SIZE=9 MASTER_ADDR=head MASTER_PORT=29500";

  private static final String PET =
      "PET_NNODES=3 PET_NODE_RANK=2 PET_MASTER_ADDR=pod-0 PET_MASTER_PORT=29400";

  private static Variables variables(String assignments) {
    Map<String, String> all = new HashMap<>();
    Arrays.stream(assignments.strip().split(" ", -1))
        .map(each -> each.split("=", 2))
        .forEach(pair -> all.put(pair[0], pair[1]));
    return new Variables(all);
  }

  private static Placement detect(String assignments) {
    return ClusterEnvironments.detect(variables(assignments), Path.of("run"));
  }

  @Test
  void aStepsVariablesBeatTheJobs() {
    assertThat(detect(STEP))
        .isEqualTo(
            new Placement(
                "Slurm", 4, 5, 1, new RendezvousPoint.At("n2", Slurm.port("7", "1")), "7.1"));
  }

  @Test
  void aBatchScriptIsOneProcessAndIsToldHowToUseItsAllocation() {
    assertThat(detect(BATCH)).isEqualTo(Placement.ALONE);
    assertThat(ClusterEnvironments.advice(variables(BATCH)).orElseThrow())
        .contains("8 tasks", "srun");
    assertThat(ClusterEnvironments.advice(variables(STEP))).isEmpty();
  }

  @Test
  void theInnermostLauncherWins() {
    String all = STEP;
    List<Integer> sizes = new ArrayList<>();
    for (String inner :
        List.of("", MPICH, OPEN_MPI, TF, TORCH, " LOCKSTEP_RANK=0 LOCKSTEP_WORLD_SIZE=1")) {
      all += inner;
      sizes.add(detect(all).size());
    }
    assertThat(sizes).containsExactly(5, 6, 7, 3, 9, 1);
  }

  @Test
  void eachLauncherHasItsMeetingAndTheCoordinatorOverridesIt() {
    assertThat(detect(TF).rank()).isEqualTo(2);
    assertThat(detect(TF).rendezvous()).isEqualTo(new RendezvousPoint.At("a", 1));
    assertThat(detect(TORCH).rendezvous()).isEqualTo(new RendezvousPoint.At("head", 29500));
    assertThat(detect(TORCH + " LOCAL_WORLD_SIZE=9").rendezvous())
        .isEqualTo(new RendezvousPoint.At("127.0.0.1", 29500));
    assertThat(detect(TORCH + " TORCHELASTIC_USE_AGENT_STORE=True").rendezvous())
        .isInstanceOf(RendezvousPoint.InStore.class);
    assertThat(((RendezvousPoint.InFile) detect(OPEN_MPI).rendezvous()).file())
        .hasParentRaw(Path.of("run"));
    assertThat(detect(OPEN_MPI + " PMIX_NAMESPACE=1").rendezvous())
        .isNotEqualTo(detect(OPEN_MPI + " PMIX_NAMESPACE=2").rendezvous());
    for (String launcher : List.of(STEP, MPICH, OPEN_MPI, TF, TORCH)) {
      assertThat(detect(launcher + " LOCKSTEP_COORDINATOR=[::1]:5").rendezvous())
          .isEqualTo(new RendezvousPoint.At("::1", 5));
    }
  }

  @Test
  void aStepThatInheritsATerminalsPortIsStillOneJob() {
    assertThat(detect(STEP + " SLURM_PTY_PORT=4000")).isEqualTo(detect(STEP));
    assertThat(detect(STEP + " SLURM_PTY_PORT=4000 SLURM_PROCID=0").size()).isEqualTo(5);
  }

  @Test
  void theShellOfAnAllocationIsOneProcess() {
    String shell = BATCH + " SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=4000";
    assertThat(detect(shell)).isEqualTo(Placement.ALONE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"1", "4", "auto", "cpu", "gpu"})
  void eachPodOfKubeflowsTrainerIsOneRank(String perNode) {
    assertThat(detect(PET + " JOB_COMPLETION_INDEX=2 PET_NPROC_PER_NODE=" + perNode))
        .isEqualTo(
            new Placement("Kubeflow Trainer", 2, 3, 0, new RendezvousPoint.At("pod-0", 29400), ""));
    assertThat(detect(PET + TORCH).size()).isEqualTo(9);
  }

  @Test
  void agentsWithDifferentRestartCountsAreOneJob() {
    String agent = TORCH + " TORCHELASTIC_RUN_ID=a TORCHELASTIC_RESTART_COUNT=";
    assertThat(detect(agent + 2)).isEqualTo(detect(agent + 0));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=2",
        "JSM_NAMESPACE_RANK=1 JSM_NAMESPACE_SIZE=2 PMIX_RANK=1",
        "HOROVOD_RANK=1 HOROVOD_SIZE=2",
        "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2",
        "AWS_BATCH_JOB_NODE_INDEX=1 AWS_BATCH_JOB_NUM_NODES=2",
        "SM_CURRENT_HOST=algo-2 SM_HOSTS=[\"algo-1\",\"algo-2\"]",
        "PET_NODE_RANK=1 PET_NNODES=2:2 PET_MASTER_ADDR=a",
        "PALS_RANKID=1 LOCKSTEP_WORLD_SIZE=2",
        "ALPS_APP_PE=1 LOCKSTEP_WORLD_SIZE=2",
        "PMIX_RANK=1 LOCKSTEP_WORLD_SIZE=2",
        "PMI_ID=1 LOCKSTEP_WORLD_SIZE=2",
        "JOB_COMPLETION_INDEX=1 LOCKSTEP_WORLD_SIZE=2",
        "SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_JOB_NODELIST=a"
      })
  void otherLaunchersMakeOneJobAndTheScriptKnowsThem(String assignments) throws IOException {
    assertThat(detect(assignments))
        .extracting(Placement::rank, Placement::size)
        .containsExactly(1, 2);
    assertThat(Files.readAllLines(Path.of("../bin/lockstep")))
        .filteredOn(line -> line.startsWith("as_rank"))
        .anyMatch(line -> line.contains("${" + assignments.split("=", 2)[0] + ":-}"));
  }

  @Test
  void processesWorkByThemselvesWhereTheUserSaysSo() {
    for (String launcher : List.of(STEP, PET, "JOB_COMPLETION_INDEX=3")) {
      assertThat(detect(launcher + " LOCKSTEP_WORLD_SIZE=1").size()).isOne();
    }
    assertThat(detect(STEP + " RANK=0 WORLD_SIZE=1 TORCHELASTIC_RUN_ID=a").size()).isOne();
    assertThat(detect("PET_NNODES=1 PET_NODE_RANK=0 JOB_COMPLETION_INDEX=0").size()).isOne();
  }

  @Test
  void tasksThatAreAllOnThisHostMeetOnLoopback() {
    assertThat(detect(TF.replaceAll("\"[abc]:", "\"" + Addresses.hostName() + ":")).rendezvous())
        .isEqualTo(new RendezvousPoint.At("127.0.0.1", 1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        STEP + " RANK=0 WORLD_SIZE=1 | Slurm has started it as rank 4 of 5",
        OPEN_MPI + " RANK=0 WORLD_SIZE=1 | Open MPI has started it as rank 2 of 7",
        "PET_NNODES=1:4 | Put torchrun --no-python in front",
        "PET_NNODES=2 | PET_NODE_RANK is not set",
        "PET_NODE_RANK=1 | PET_NNODES is not set",
        "PET_NNODES=2 PET_NODE_RANK=0 | PET_MASTER_ADDR is not set",
        "JOB_COMPLETION_INDEX=0 | Set LOCKSTEP_WORLD_SIZE to their number",
        "PALS_RANKID=0 | PALS_RANKID shows",
        "PMIX_RANK=1 RANK=0 WORLD_SIZE=1 | PMIX_RANK shows",
        "SLURM_PROCID=2 SLURM_NTASKS=4 | SLURM_PROCID is 2",
        "LOCAL_RANK=1 | LOCAL_RANK is 1",
        "SM_HOSTS=a,b | SM_HOSTS: it is not a JSON list",
        "TF_CONFIG={\"task\":{\"type\":\"worker\",\"index\":1}} | lists the others",
        "RANK=one WORLD_SIZE=2 | RANK: \"one\"",
        "RANK=2 WORLD_SIZE=2 | RANK is 2, but must be below WORLD_SIZE",
        "RANK=0 WORLD_SIZE=2 | MASTER_ADDR is not set",
        "WORLD_SIZE=2 | RANK is not set",
        "RANK=0 WORLD_SIZE=99999 | the limit is 4096",
        "RANK=0 WORLD_SIZE=2 MASTER_ADDR=a MASTER_PORT=70000 | MASTER_PORT",
        "LOCKSTEP_RANK=0 LOCKSTEP_WORLD_SIZE=2 | LOCKSTEP_COORDINATOR",
        "TF_CONFIG={ | TF_CONFIG: it is not JSON",
        "TF_CONFIG={\"cluster\":{\"worker\":[\"a:1\"]},\"task\":{\"type\":\"worker\",\"index\":1}} | task.index",
        STEP + " SLURM_STEP_NODELIST=n[3-1] | SLURM_STEP_NODELIST"
      })
  void aMalformedVariableIsNamed(String assignments, String message) {
    assertThatThrownBy(() -> detect(assignments))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }
}
