package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Json;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TimeOfDayTest {
  /** Every time is different, and the label follows the clock alone. */
  private static final String ROWS =
      " AS clock, round(sin(2 * pi() * minute / 1440), 3) y FROM (SELECT range * 37 % 1440 AS minute,"
          + " TIMESTAMP '2024-03-01' + to_minutes(minute) AS moment FROM range(600))";

  @TempDir private Path folder;

  @Test
  void aTimeIsAnInputThatIsLearntFromHoweverItIsWritten() {
    Path typed = Command.parquet(folder.resolve("typed.parquet"), "SELECT moment::TIME" + ROWS);
    Path text = folder.resolve("text.csv");
    Command.sql("COPY (SELECT strftime(moment, '%-I:%M %p')" + ROWS + ") TO '" + text + "'");

    Path run = train(typed);
    assertThat(train(text).resolve("model.safetensors"))
        .hasSameBinaryContentAs(run.resolve("model.safetensors"));
    String scores = Command.run("evaluate", run, text, "--json").succeeded().out();
    assertThat(Json.parse(scores).required("rmse").asDouble()).isLessThan(0.2);

    Path bad = Command.write(folder.resolve("bad.csv"), "clock,y\n13:45,0\n25:10,0\n");
    Command.run("evaluate", run, bad).refused("bad.csv:3", "\"25:10\" is not a time of day");
  }

  private Path train(Path table) {
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            "{data: {train: %s, label: y}, train: {epochs: 5, batch_size: 32}}"
                .formatted(table.getFileName()));
    Path run = folder.resolve("run-" + table.getFileName());
    Command.run("train", job, "--out", run).succeeded();
    return run;
  }
}
