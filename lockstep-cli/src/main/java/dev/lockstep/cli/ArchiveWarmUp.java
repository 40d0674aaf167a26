package dev.lockstep.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs the usual commands on a few rows, so that the script can archive the classes they load. */
final class ArchiveWarmUp {
  private static final String COLUMNS = "number,count,word,day";
  private static final String BRIEFLY = "--set=train={epochs: 1, steps_per_epoch: 3, log_every: 1}";

  private ArchiveWarmUp() {}

  /** Takes the image example's job file. Writes to the working directory. */
  public static void main(String[] arguments) throws IOException {
    StringBuilder table = new StringBuilder(COLUMNS + ",label\n");
    for (int row = 0; row < 200; row++) {
      table.append(row / 7.0 + "," + row % 50 + ",w" + row % 5);
      table.append(",2020-01-1" + row % 9 + "," + row % 2 + "\n");
    }
    Files.writeString(Path.of("table.csv"), table);
    Files.writeString(Path.of("job.yaml"), "data: {train: table.csv, label: label}");
    train(arguments[0], "images");
    train("job.yaml", "csv");
    run("evaluate", "csv", "table.csv");
    run("predict", "csv", "table.csv", "--out=table.parquet", "--keep=label," + COLUMNS);
    run("predict", "csv", "table.parquet", "--out=answers.csv");
    Files.writeString(
        Path.of("job.yaml"), "{data: {train: table.parquet, label: label}, model: {type: mlp}}");
    train("job.yaml", "parquet");
    System.exit(0);
  }

  private static void train(String job, String folder) {
    run("train", job, "--out=" + folder, "--replicas=2", BRIEFLY);
  }

  private static void run(String... arguments) {
    PrintWriter err = new PrintWriter(System.err, true, Charset.defaultCharset());
    String[] onCpu =
        Stream.concat(Stream.of(arguments), Stream.of("--device=cpu")).toArray(String[]::new);
    int status = Main.run(err, err, onCpu);
    if (status != 0) {
      System.exit(status);
    }
  }
}
