package dev.lockstep.jobs.internal.folder;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.train.Listener;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * What a run does to the folder that it finds. Nothing is trained, so no file needs real content.
 */
class RunFolderTest {
  private static final RunFolder.Intent NEW = new RunFolder.Intent(false, false, false);
  private static final RunFolder.Intent OVERWRITE = new RunFolder.Intent(true, false, false);

  @TempDir Path out;

  private RunFolder folder(RunFolder.Intent intent, Path... inputs) {
    Job job = Job.read(new JobText("job.yaml", "data: {train: t.csv, label: y}"), out);
    return new FolderRun(
        new FolderRun.Request(Path.of("job.yaml"), out, null, intent, null, List.of()),
        job.training()) {
      @Override
      public List<Path> files() {
        return List.of(inputs);
      }

      @Override
      public Path run(Group ranks, Display display, Listener... others) {
        return out;
      }

      @Override
      protected CheckpointedJob describe(Path runFolder) {
        return new CheckpointedJob(job.resolved(), Map.of(), Map.of(), null);
      }
    }.runFolder();
  }

  private void write(String content, String... names) throws IOException {
    for (String name : names) {
      Files.writeString(out.resolve(name), content);
    }
  }

  @Test
  void aModelIsNotReplacedUnasked() throws IOException {
    write("old", "model.json");
    try (RunFolder folder = folder(NEW)) {
      assertThatThrownBy(() -> folder.claim(notice -> {}))
          .hasMessageContainingAll("already holds a model", "--overwrite");
    }
  }

  @Test
  void oneRunHoldsItAtATime() {
    try (RunFolder first = folder(NEW);
        RunFolder second = folder(OVERWRITE)) {
      first.claim(notice -> {});
      assertThatThrownBy(() -> second.claim(notice -> {}))
          .hasMessageContaining("another job is using");
    }
  }

  @Test
  void aRunDoesNotReplaceItsOwnInput() throws IOException {
    write("rows", "history.jsonl");
    try (RunFolder folder = folder(OVERWRITE, out.resolve("history.jsonl"))) {
      assertThatThrownBy(() -> folder.claim(notice -> {})).hasMessageContaining("its own input");
    }
  }

  @Test
  void anOverwriteThatComesToNothingPutsTheEarlierRecordsBack() throws IOException {
    write("old", "model.json", "report.html", "history.jsonl");
    try (RunFolder folder = folder(OVERWRITE)) {
      folder.begin(notice -> {});
      assertThat(out.resolve("report.html")).doesNotExist();
      write("new", "history.jsonl");
    }
    assertThat(out.resolve("report.html")).hasContent("old");
    assertThat(out.resolve("history.jsonl")).hasContent("old");
  }

  @Test
  void aFinishedOverwriteLeavesNothingOfTheEarlierRun() throws IOException {
    write("old", "model.json", "report.html", "history.jsonl", RunFolder.STOP_FILE);
    try (RunFolder folder = folder(OVERWRITE)) {
      folder.begin(notice -> {});
      write("new", "model.json", "history.jsonl");
      folder.complete();
    }
    try (Stream<Path> files = Files.walk(out)) {
      assertThat(files.filter(Files::isRegularFile))
          .allSatisfy(file -> assertThat(file).content().isNotEqualTo("old"));
    }
  }

  @Test
  void onlyFilesBesideAModelAreItsRunsOwn() throws IOException {
    assertThat(RunFolder.owns(out.resolve("history.jsonl"))).isFalse();
    write("old", "model.json");
    assertThat(RunFolder.owns(out.resolve("history.jsonl"))).isTrue();
    assertThat(RunFolder.owns(out.resolve("predictions.csv"))).isFalse();
  }
}
