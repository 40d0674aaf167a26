package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CoresTest {
  @TempDir Path root;

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text + "\n");
  }

  @Test
  void theTightestQuotaOfAnyAncestorCounts() throws IOException {
    assertThat(Cores.usable(16, root)).isEqualTo(16);
    write("proc/self/cgroup", "0::/pod/container");
    write("sys/fs/cgroup/pod/container/cpu.max", "max 100000");
    write("sys/fs/cgroup/pod/cpu.max", "400000 100000");
    assertThat(Cores.usable(16, root)).isEqualTo(4);
    assertThat(Cores.usable(3, root)).isEqualTo(3);
    write("sys/fs/cgroup/pod/cpu.max", "10000 100000");
    assertThat(Cores.usable(16, root)).isEqualTo(1);
  }

  @Test
  void aVersionOneQuotaCountsAtTheRootOfAContainer() throws IOException {
    write("proc/self/cgroup", "5:cpuset:/docker/x\n4:cpu,cpuacct:/docker/x");
    write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
    assertThat(Cores.usable(16, root)).isEqualTo(16);
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000");
    assertThat(Cores.usable(16, root)).isEqualTo(2);
  }
}
