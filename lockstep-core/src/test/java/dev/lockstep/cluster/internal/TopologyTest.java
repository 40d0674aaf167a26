package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopologyTest {
  @TempDir static Path root;

  /** Two nodes of four cores, whose second threads are CPUs 8 to 15. */
  @BeforeAll
  static void describeMachine() throws IOException {
    write("node/online", "0-1");
    write("node/node0/cpulist", "0-3,8-11");
    write("node/node1/cpulist", "4-7,12-15");
    for (int cpu = 0; cpu < 16; cpu++) {
      write("cpu/cpu" + cpu + "/topology/thread_siblings_list", cpu % 8 + "," + (cpu % 8 + 8));
    }
  }

  private static void write(String name, String text) throws IOException {
    Path file = root.resolve("sys/devices/system").resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, text + "\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0-15", "0-7", "1-4,9,15", "2-7,10-15"})
  void ranksGetWholeCoresOfOneNodeAndNoCpuIsIdle(String mask) {
    List<Integer> allowed = Topology.parse(mask);
    long cores = allowed.stream().map(cpu -> cpu % 8).distinct().count();
    for (int ranks = 2; ranks <= allowed.size(); ranks++) {
      List<List<Integer>> shares = new ArrayList<>();
      for (int rank = 0; rank < ranks; rank++) {
        shares.add(Topology.of(allowed, root).share(rank, ranks));
      }
      assertThat(shares).noneMatch(List::isEmpty);
      assertThat(shares.stream().flatMap(List::stream))
          .containsExactlyInAnyOrderElementsOf(allowed);
      if (ranks <= cores) {
        assertThat(shares.stream().flatMap(share -> share.stream().map(cpu -> cpu % 8).distinct()))
            .doesNotHaveDuplicates();
        assertThat(shares)
            .allMatch(share -> share.stream().map(cpu -> cpu % 8 / 4).distinct().count() == 1);
      }
    }
  }
}
