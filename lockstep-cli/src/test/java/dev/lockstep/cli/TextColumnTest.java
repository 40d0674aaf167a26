package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.model.Model;
import dev.lockstep.model.internal.cells.NGrams;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TextColumnTest {
  private static final List<String> TOPICS = List.of("refund", "delivery", "password");
  private static final List<String> FILLERS =
      List.of("please", "help", "my", "the", "today", "again", "why", "is", "not", "thanks");

  @TempDir Path folder;

  private final Random random = new Random(0);

  private String sentence(String topic, List<String> fillers, String space) {
    List<String> words = new ArrayList<>(List.of(topic));
    for (int i = 0; i < 5; i++) {
      words.add(random.nextInt(words.size() + 1), fillers.get(random.nextInt(fillers.size())));
    }
    return String.join(space, words);
  }

  private TableRuns withSize(String job) {
    TableRuns runs = new TableRuns(folder, job);
    runs.table(
        "train.csv",
        "note,size,y",
        IntStream.range(0, 400),
        row -> {
          double size = random.nextGaussian();
          String note = row % 9 == 0 ? "" : sentence(TOPICS.get(row % 3), FILLERS, " ");
          return note + "," + size + "," + (size + (note.isEmpty() ? 0 : 2 * (row % 3)));
        });
    return runs;
  }

  @ParameterizedTest
  @CsvSource({
    "refund delivery password, please help my the today again, ' ', ' my REFUNDS, café!'",
    "退款 送货 密码, 请问 我的 今天 为什么 谢谢 帮助, '', 我想要退款。",
    "คืนเงิน จัดส่ง รหัสผ่าน, กรุณา ช่วย วันนี้ ทำไม ขอบคุณ ของฉัน, '', อยากขอคืนเงินครับ"
  })
  void sentencesOfAnyScriptAreInferredAndANewOneIsUnderstood(
      String topics, String fillers, String space, String asked) {
    TableRuns runs = new TableRuns(folder, "data: {train: train.csv, label: y}");
    runs.table(
        "train.csv",
        "key,note,y",
        IntStream.range(0, 150),
        row ->
            "k"
                + row
                + ","
                + sentence(topics.split(" ", -1)[row % 3], List.of(fillers.split(" ", -1)), space)
                + ","
                + TOPICS.get(row % 3));
    assertThat(runs.train("run", "train.epochs=8").succeeded().err())
        .containsPattern("note +text, ");
    try (Model model = Model.load(folder.resolve("run"))) {
      assertThat(model.predict(Map.of("note", asked)).label()).isEqualTo("refund");
      assertThat(model.predict(Map.of("note", " ")).probabilities())
          .isEqualTo(model.predict(Collections.singletonMap("note", null)).probabilities());
    }
    Command.run("export", folder.resolve("run"), "--out", folder.resolve("model.onnx"))
        .refused("\"note\"", "text");
  }

  @Test
  void besideOtherColumnsTheDefaultModelLearnsFromBoth() {
    TableRuns runs = withSize("{data: {train: train.csv, label: y}, train: {epochs: 15}}");
    assertThat(runs.train("without", "model.type=mlp", "train.epochs=1").succeeded().err())
        .contains("\"note\" has sentences", "make it text");
    runs.train("with").succeeded();
    Path later =
        Command.write(
            folder.resolve("later.csv"),
            "note,size\nwhy is my refund not today,0\nplease help my password again thanks,0\nwhy is my refund not today,1\n"
                + "password ".repeat(600)
                + ",0\n");
    assertThat(Arrays.copyOf(runs.predictions("with", later, "prediction"), 3))
        .containsExactly(new double[] {0, 4, 1}, within(0.7));
    assertThat(
            Command.run(
                    "predict",
                    folder.resolve("with"),
                    later,
                    "--out",
                    folder.resolve("out.csv"),
                    "--reasons=1")
                .succeeded()
                .err())
        .contains("column \"note\": 1 row with more values than max_length");
  }

  @Test
  void aTextThatSaysNothingLeavesTheDefaultModelAsGoodAsItWas() {
    TableRuns runs =
        new TableRuns(
            folder,
            "{data: {train: train.csv, label: y}, model: {members: 2, hidden: [16]}, train: {epochs: 20}}");
    List<String> words =
        IntStream.range(0, 300)
            .mapToObj(word -> Long.toString(random.nextLong(1L << 40, 1L << 41), 36))
            .toList();
    IntFunction<String> row =
        number -> {
          double size = random.nextGaussian();
          return sentence("about", words, " ") + "," + size + "," + (size + random.nextGaussian());
        };
    runs.table("train.csv", "note,size,y", IntStream.range(0, 600), row);
    Path later = runs.table("later.csv", "note,size,y", IntStream.range(0, 600), row);
    assertThat(runs.train("with").succeeded().err()).containsPattern("note +text, ");
    runs.train("without", "data.columns.note=ignore").succeeded();
    assertThat(TableRuns.scores(runs.evaluate("with", later)).get("rmse"))
        .isLessThan(1.05 * TableRuns.scores(runs.evaluate("without", later)).get("rmse"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{type: ensemble, members: 2, hidden: [8], dropout: 0}",
        "{type: deepfm, hidden: [8]}"
      })
  void threeReplicasAndTheEagerStepReachTheSameWeights(String model) {
    TableRuns runs =
        withSize(
            """
        data: {train: train.csv, label: y, columns: {note: {type: text, embedding_dim: 6}}}
        model: %s
        optimizer: {type: sgd, lr: 0.3}
        train: {epochs: 2, batch_size: 50}
        """
                .formatted(model));
    runs.train("one", "cluster.replicas=1").succeeded();
    runs.train("three", "cluster.replicas=3").succeeded();
    runs.train("eager", "train.eager=true").succeeded();
    assertThat(runs.parameters("three")).containsExactly(runs.parameters("one"), within(1e-5));
    assertThat(runs.parameters("eager")).containsExactly(runs.parameters("one"), within(1e-5));
  }

  @Test
  void anotherModelKeepsTheCategoryThatItHadBesideIds() {
    TableRuns runs =
        new TableRuns(
            folder, "{data: {train: train.csv, label: y}, model: mlp, train: {epochs: 1}}");
    runs.table(
        "train.csv",
        "user_id,note,y",
        IntStream.range(0, 300),
        row ->
            row % 7
                + ","
                + (row % 5 < 2 ? row % 2 : "one of kind " + row % 97)
                + ","
                + row % 11 % 2);
    runs.train("inferred").succeeded();
    runs.train("named", "data.columns.note=category").succeeded();
    assertThat(runs.parameters("inferred")).isEqualTo(runs.parameters("named"));
  }

  @Test
  void endlessAccentsAreCutShort() {
    String piled = "a" + "\u0301".repeat(30);
    NGrams endless = new NGrams(piled + "\u0301\u0316".repeat(500_000), 512);
    assertThat(endless.buckets()).isEqualTo(new NGrams(piled, 512).buckets());
    assertThat(endless.isCut()).isTrue();
  }

  /** Saved models depend on it. The oracle follows the manual's description. */
  @Test
  void theBucketsAreThoseThatTheManualDescribes() {
    IntStream words =
        Stream.of(" hé ", " ! ", " 字 ", " hé  ! ", " !  字 ").mapToInt(TextColumnTest::bucket);
    IntStream runs =
        Stream.of(" h", "hé", "é ", " hé", "hé ", " hé ").mapToInt(run -> bucket(run) + (1 << 20));
    assertThat(new NGrams("\tＨE\u0301!字 more", 3).buckets())
        .containsExactly(IntStream.concat(words, runs).sorted().toArray());
  }

  private static int bucket(String gram) {
    long hash =
        gram.codePoints()
            .asLongStream()
            .reduce(0xcbf29ce484222325L, (sum, next) -> (sum ^ next) * 0x100000001b3L);
    return (int) ((hash * 0x9E3779B97F4A7C15L) >>> 44);
  }
}
