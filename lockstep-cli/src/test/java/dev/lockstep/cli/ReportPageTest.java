package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportPageTest {
  @TempDir Path folder;

  private String report(String label, String... more) throws IOException {
    Random random = new Random(0);
    StringBuilder text = new StringBuilder("dose,price,sold\n");
    for (int row = 0; row < 200; row++) {
      double x = random.nextGaussian();
      double price = 2e6 + 4e5 * (x + random.nextGaussian());
      text.append(3e-5 * x + "," + price + "," + (x + random.nextGaussian() > 0) + "\n");
    }
    Command.write(folder.resolve("rows.csv"), text.toString());
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            """
            data: {train: rows.csv, validation: 0.3}
            model: {type: mlp, hidden: [4]}
            optimizer: {type: adam, lr: 0.03}
            train: {epochs: 3, batch_size: 20}
            cluster: {replicas: 1}
            """);
    Path run = folder.resolve("run");
    Stream<Object> usual = Stream.of("train", job, "--out", run, "--set=data.label=" + label);
    Command.run(Stream.concat(usual, Stream.of(more)).toArray()).succeeded();
    return Files.readString(run.resolve("report.html"));
  }

  private static List<String> learningCurves(String page) {
    return Pattern.compile("aria-label=\"([^\"]*)\".*>kept<")
        .matcher(page)
        .results()
        .map(found -> found.group(1))
        .toList();
  }

  @Test
  void theLossAndTheLogLossShareAChart() throws IOException {
    assertThat(learningCurves(report("sold")))
        .containsExactly("loss = log loss", "AUC", "accuracy");
  }

  @Test
  void theFoldsScoresAreSaidToPrecedeAChosenThreshold() throws IOException {
    String page =
        report("sold", "--set=data.validation=null", "--set=train.folds=2", "--set=threshold=f1");

    assertThat(page).containsPattern("<h2>Folds</h2><p>[^<]*before the threshold was chosen");
  }

  @Test
  void aRegressionsLossIsDrawnAsItsErrorAndNoNumberHasAnExponent() throws IOException {
    String page = report("price");
    assertThat(learningCurves(page)).containsExactly("RMSE", "MAE");
    assertThat(page.substring(page.indexOf("</style>")))
        .contains(">2,000,000</text>", "0.0000")
        .doesNotContainPattern("\\d[eE][-+]?\\d");
  }
}
