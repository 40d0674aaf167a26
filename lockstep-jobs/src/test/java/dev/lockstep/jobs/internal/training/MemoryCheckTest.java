package dev.lockstep.jobs.internal.training;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.model.internal.networks.ModelSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryCheckTest {
  @TempDir Path folder;

  private ModelSize.States states(int ranks, String... overrides) throws IOException {
    String yaml =
        "{data: {train: t.csv, label: y}, model: {type: mlp}, optimizer: adam, train: {average_weights: 0.9}}";
    Job job = Job.read(Files.writeString(folder.resolve("job.yaml"), yaml), List.of(overrides));
    return MemoryCheck.states(job, job.training().optimizer(), ranks);
  }

  @Test
  void ranksDivideTheDenseStateAndEachHasAResidual() throws IOException {
    String sharded = "cluster.shard_optimizer=true";
    assertThat(states(4)).isEqualTo(new ModelSize.States(4, 4));
    assertThat(states(4, sharded)).isEqualTo(new ModelSize.States(1, 4));
    assertThat(states(1, sharded)).isEqualTo(states(1));
    assertThat(states(4, sharded, "cluster.compression=powersgd"))
        .isEqualTo(new ModelSize.States(2, 4));
  }
}
