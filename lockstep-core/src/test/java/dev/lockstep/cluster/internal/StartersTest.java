package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartersTest {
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

  private static Variables variables(String assignments) {
    Map<String, String> all = new HashMap<>();
    Arrays.stream(assignments.strip().split(" ", -1))
        .map(each -> each.split("=", 2))
        .forEach(pair -> all.put(pair[0], pair[1]));
    return new Variables(all);
  }

  private static Placement detect(String assignments) {
    return Starters.detect(variables(assignments), Path.of("run"));
  }

  @Test
  void aStepsVariablesBeatTheJobs() {
    assertThat(detect(STEP))
        .isEqualTo(
            new Placement("Slurm", 4, 5, 1, new Meeting.At("n2", Slurm.port("7", "1")), "7.1"));
  }

  @Test
  void aBatchScriptIsOneProcessAndIsToldHowToUseItsAllocation() {
    assertThat(detect(BATCH)).isEqualTo(Placement.ALONE);
    assertThat(Starters.advice(variables(BATCH)).orElseThrow()).contains("8 tasks", "srun");
    assertThat(Starters.advice(variables(STEP))).isEmpty();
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
    assertThat(detect(TF).meeting()).isEqualTo(new Meeting.At("a", 1));
    assertThat(detect(TORCH).meeting()).isEqualTo(new Meeting.At("head", 29500));
    assertThat(detect(TORCH + " LOCAL_WORLD_SIZE=9").meeting())
        .isEqualTo(new Meeting.At("127.0.0.1", 29500));
    assertThat(detect(TORCH + " TORCHELASTIC_USE_AGENT_STORE=True").meeting())
        .isInstanceOf(Meeting.InStore.class);
    assertThat(((Meeting.InFile) detect(OPEN_MPI).meeting()).file()).hasParentRaw(Path.of("run"));
    assertThat(detect(OPEN_MPI + " PMIX_NAMESPACE=1").meeting())
        .isNotEqualTo(detect(OPEN_MPI + " PMIX_NAMESPACE=2").meeting());
    for (String launcher : List.of(STEP, MPICH, OPEN_MPI, TF, TORCH)) {
      assertThat(detect(launcher + " LOCKSTEP_COORDINATOR=[::1]:5").meeting())
          .isEqualTo(new Meeting.At("::1", 5));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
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
