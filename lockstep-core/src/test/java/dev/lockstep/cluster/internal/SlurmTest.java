package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SlurmTest {
  static Stream<Arguments> answersOfSlurm() throws IOException {
    return Files.readAllLines(Path.of("src/test/resources/slurm-hostlists.tsv")).stream()
        .skip(2)
        .map(line -> Arguments.of((Object[]) line.split("\t", -1)));
  }

  @ParameterizedTest
  @MethodSource("answersOfSlurm")
  void hostListsExpandAsInSlurm(String list, String hosts) {
    if (hosts.equals("ERROR")) {
      assertThatThrownBy(() -> Slurm.hosts(list)).isInstanceOf(BadInputException.class);
    } else {
      assertThat(String.join(",", Slurm.hosts(list))).isEqualTo(hosts);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"node[1-2", "node]1", "n[1-999999999999]", "a[1-999]b[1-999]c[1-999]", ","})
  void brokenAndHugeListsAreRefused(String list) {
    assertThatThrownBy(() -> Slurm.hosts(list)).isInstanceOf(BadInputException.class);
  }

  @Test
  void taskCountsExpand() {
    assertThat(Slurm.tasksPerNode("2(x3),1")).containsExactly(2, 2, 2, 1);
    assertThatThrownBy(() -> Slurm.tasksPerNode("2(3)")).hasMessageContaining("2(3)");
  }

  @Test
  void neighbouringJobsAndStepsMeetAtDifferentPorts() {
    assertThat(
            IntStream.range(0, 2500)
                .map(i -> Slurm.port("" + (4_000_000 + i / 50), "" + i % 50))
                .boxed()
                .toList())
        .doesNotHaveDuplicates()
        .allMatch(port -> port > 1024 && port < 29_500);
  }
}
