package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How text is spelt decides nothing silently, from training through to predictions. */
class TextFilesTest {
  @TempDir Path folder;

  private static String rows(IntFunction<String> row) {
    return IntStream.range(0, 60).mapToObj(i -> row.apply(i) + "\n").collect(Collectors.joining());
  }

  private Path write(String name, String text) {
    return Command.write(folder.resolve(name), text);
  }

  private Command train(String data) {
    Path job =
        write(
            "job.yaml",
            "data: {label: y, "
                + data
                + "}\ntask: regression\nmodel: {hidden: [4]}\ntrain: {epochs: 1}\ncluster: {replicas: 1}\n");
    return Command.run("train", job, "--out", folder.resolve("run"), "--overwrite");
  }

  private Command predict(String text, String... flags) {
    Path data = write("new.txt", text);
    return Command.run(
        Stream.concat(
                Stream.of("predict", folder.resolve("run"), data, "--out", folder.resolve("p.csv")),
                Arrays.stream(flags))
            .toArray());
  }

  private List<String> predictions(String text, String... flags) throws IOException {
    predict(text, flags).succeeded();
    return Files.readAllLines(folder.resolve("p.csv")).stream().skip(1).toList();
  }

  @Test
  void aNumberIsReadLaterAsItWasInTraining() throws IOException {
    write("t.csv", "x;y\n" + rows(i -> (i % 2 == 0 ? "1." + (200 + i) : i + ",5") + ";" + i));
    train("train: t.csv").succeeded();
    assertThat(predictions("x\n1.234\n"))
        .isEqualTo(predictions("x\n1234\n"))
        .isNotEqualTo(predictions("x\n1.234\n", "--set=data.decimal=."));
    predict("x\n2.5\n1.234\n").refused("new.txt:3, column \"x\": \"1.234\"", "data.decimal");
  }

  @Test
  void marksThatDisagreeAreRefusedAmongNumbersOnly() throws IOException {
    List<String> mixed = List.of("1.234", "2,5", "2.5");
    write("t.csv", "x;y\n" + rows(i -> mixed.get(i % 3) + ";" + i));
    train("train: t.csv").refused("t.csv:2, column \"x\": \"1.234\"", "data.decimal");
    train("train: t.csv, columns: {x: category}").succeeded();
    assertThat(predictions("x;z\n1.234;1.234\n2,5;2,5\n2.5;2.5\n", "--keep=z")).hasSize(3);
  }

  @Test
  void aGuessInOneFileIsRefusedIfAnotherShowsTheOtherMark() {
    write("parts/a.tsv", "x\ty\n" + rows(i -> "1." + (200 + i) + "\t" + i));
    write("parts/b.tsv", "x\ty\n" + rows(i -> i + ",5\t" + i));
    train("train: parts").refused("a.tsv:2, column \"x\": \"1.200\"", "files", "data.decimal");
    train("train: parts, decimal: ','").succeeded();
  }

  @Test
  void aStrayByteIsRefusedAndAGivenEncodingIsKept() throws IOException {
    String text = "city,y\n" + rows(i -> (i == 0 ? "Bern," : "Z\u00fcrich,") + i);
    Files.writeString(folder.resolve("t.csv"), text, StandardCharsets.ISO_8859_1);
    train("train: t.csv").refused("t.csv:3", "UTF-8", "data.encoding");
    train("train: t.csv, encoding: cp1252").succeeded();
    assertThat(folder.resolve("run/model.json"))
        .content(StandardCharsets.UTF_8)
        .contains("Z\u00fcrich");
    Command.run("evaluate", folder.resolve("run"), folder.resolve("t.csv")).succeeded();
  }

  @Test
  void aCheckpointFromWhenCp1252WasGuessedStillResumes() throws IOException {
    Command.copy(Path.of("src/test/resources/format-1-cp1252"), folder);
    Command resumed =
        Command.run(
            "train",
            folder.resolve("job.yaml"),
            "--out",
            folder.resolve("run"),
            "--resume",
            "--checkpoint-dir",
            folder.resolve("checkpoints"));
    assertThat(resumed.succeeded().err()).contains("resuming after step");
    assertThat(folder.resolve("run/model.json"))
        .content(StandardCharsets.UTF_8)
        .contains("Z\u00fcrich");
  }

  @Test
  void everyRowGetsItsPredictionAndARepeatedHeaderNone() throws IOException {
    String header = "x::z::y\n";
    String data = rows(i -> i + "::" + i % 7 + "::" + i);
    write("t.dat", header + data + header + data);
    assertThat(train("train: t.dat").succeeded().err())
        .contains("t.dat:62: skipped 1 repeated header");
    List<String> answers = predictions("x,z\n1,1\n,\n2,2\nx,z\nNA,NA\n-1,\n", "--keep=x");
    assertThat(answers).map(row -> row.split(",", 2)[0]).containsExactly("1", "", "2", "NA", "-1");
    assertThat(answers.get(3)).endsWith(answers.get(1));
  }
}
