package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code checks/test_encoders.py} compares tokens, outputs and gradients with transformers'. */
class TextEncoderTest {
  private static final String JOB =
      "data: {train: train.csv, label: y, columns: {note: {type: text, encoder: bert}, size: ignore}}";
  private static final String BESIDE = "data.columns.size=numeric";

  @TempDir Path folder;
  private TinyBert bert;
  private TableRuns runs;
  private Path table;

  @BeforeEach
  void writeFiles() {
    bert = TinyBert.write(folder.resolve("bert"));
    runs = new TableRuns(folder, JOB);
    Random random = new Random(0);
    table =
        runs.table(
            "train.csv",
            "note,size,y",
            IntStream.range(0, 90),
            row -> {
              String topic = TinyBert.WORDS.get(row % 3);
              String fillers =
                  random
                      .ints(row % 5, 3, 7)
                      .mapToObj(TinyBert.WORDS::get)
                      .collect(Collectors.joining(" "));
              return (row % 17 == 0 ? "" : fillers + " " + topic)
                  + ","
                  + random.nextGaussian()
                  + ","
                  + topic;
            });
  }

  private List<List<Object>> vectors(String run, String rows) {
    Path asked = Command.write(folder.resolve("asked.csv"), "key,note\n" + rows);
    Path out = folder.resolve("vectors.parquet");
    Command.run("embed", folder.resolve(run), asked, "--out", out, "--keep=key").succeeded();
    return Command.sql("SELECT * EXCLUDE key FROM '" + out + "' ORDER BY key");
  }

  @Test
  void theRunFolderAloneTakesRawText() {
    assertThat(runs.train("run").succeeded().err()).contains("read by bert up to 12 tokens");
    Disk.deleteFolder(bert.folder());
    try (Model model = Model.load(folder.resolve("run"))) {
      assertThat(model.predict(Map.of("note", "My PASSWORDS, please")).label())
          .isEqualTo("password");
      assertThat(model.predict(Map.of("note", "refund \ud83d today")).label()).isEqualTo("refund");
      assertThat(model.predict(Map.of("note", " ")).probabilities())
          .isEqualTo(model.predict(Collections.singletonMap("note", null)).probabilities());
    }
    try (LocalServer server = new LocalServer(folder.resolve("run"))) {
      JsonNode answers =
          LocalServer.predictions(server.invoke("{\"instances\": [{\"note\": \"My delivery?\"}]}"));
      assertThat(answers.at("/0/prediction").asText()).isEqualTo("delivery");
    }
    Path later =
        Command.write(folder.resolve("later.csv"), "note\nhelp\n" + "help ".repeat(11) + "\n");
    assertThat(
            Command.run(
                    "predict",
                    folder.resolve("run"),
                    later,
                    "--out",
                    folder.resolve("out.csv"),
                    "--reasons=1")
                .succeeded()
                .err())
        .contains("column \"note\": 1 row with more values than max_length");
    runs.train("further", "model.init=run", "train.epochs=1").succeeded();
    Command.run("export", folder.resolve("run"), "--out", folder.resolve("model.onnx"))
        .refused("\"note\"", "read by bert");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{type: ensemble, members: 2, hidden: [8], dropout: 0}",
        "{type: dcn, hidden: [8]}"
      })
  void oneAndThreeWorkersReachTheSameWeights(String model) {
    String[] settings = {
      BESIDE,
      "model=" + model,
      "optimizer={type: sgd, lr: 0.1}",
      "train={epochs: 2, batch_size: 11}"
    };
    for (int replicas : List.of(1, 3)) {
      runs.train("run" + replicas, ArrayUtils.add(settings, "cluster.replicas=" + replicas))
          .succeeded();
    }
    assertThat(runs.parameters("run3")).containsExactly(runs.parameters("run1"), within(1e-4));
  }

  @Test
  void aRunResumesWithoutTheFolder() {
    String[] settings = {"schedule={type: warmup, length: 2}", "train.epochs=2"};
    runs.train("whole", settings).succeeded();
    runs.train("broken", settings[0], "train.epochs=1").succeeded();
    Disk.deleteFolder(bert.folder());
    runs.resume("broken", settings).succeeded();
    assertThat(runs.parameters("broken")).isEqualTo(runs.parameters("whole"));
  }

  @Test
  void aFrozenEncoderStaysAsItWasAndATunedOneCanBeUsedAgain() throws IOException {
    bert.configure("hidden_dropout_prob", 0.5);
    String frozen = "data.columns.note.freeze=true";
    String rows = "a,help my refund\nb,\n";
    runs.train("frozen", frozen, "train.epochs=2").succeeded();
    runs.train("tuned", "train.epochs=2").succeeded();
    for (String run : List.of("frozen", "tuned")) {
      Command.run(
              "export",
              folder.resolve(run),
              "--format=huggingface",
              "--out",
              folder.resolve(run + "-bert"))
          .succeeded();
    }
    Command.run("export", folder.resolve("tuned"), "--format=huggingface", "--out", bert.folder())
        .refused("name a new folder");
    runs.train("again", frozen, "data.columns.note.encoder=tuned-bert", "train.epochs=1")
        .succeeded();

    assertThat(runs.parameters("frozen-bert")).isEqualTo(runs.parameters("bert"));
    assertThat(vectors("again", rows))
        .isEqualTo(vectors("tuned", rows))
        .isNotEqualTo(vectors("frozen", rows));
    assertThat(vectors("tuned", rows).get(1)).hasSize(TinyBert.WIDTH).containsOnly(0.0);
  }

  @Test
  void aTextsVectorDoesNotDependOnItsBatch() {
    runs.train("run", "train.epochs=1").succeeded();
    String others =
        IntStream.range(0, 250)
            .mapToObj(row -> "b" + row + "," + "help ".repeat(row % 14 + 3) + "\n")
            .collect(Collectors.joining());
    double[] alone =
        vectors("run", "a,my refund\n").get(0).stream().mapToDouble(Double.class::cast).toArray();
    assertThat(
            vectors("run", others + "a,my refund\n").get(0).stream()
                .mapToDouble(Double.class::cast)
                .toArray())
        .containsExactly(alone, within(1e-5));
  }

  @Test
  void severalLabelsAndNGramsBesideItTakeTheDefaults() {
    runs.table(
        "two.csv",
        "title,note,y,z",
        IntStream.range(0, 40),
        row -> "a word " + row % 2 + ",help refund," + row % 2 + "," + row / 7.0);
    runs.train(
            "run",
            "data={train: two.csv, label: [y, z], columns: {title: text, note: {type: text, encoder: bert}}}",
            "train.epochs=1")
        .succeeded();
    Path out = folder.resolve("out.csv");
    Command.run(
            "embed",
            folder.resolve("run"),
            folder.resolve("two.csv"),
            "--out",
            out,
            "--column=note")
        .succeeded();
    assertThat(Command.sql("SELECT note_0, note_15 FROM '" + out + "'")).hasSize(40);
    Command.run("embed", folder.resolve("run"), table, "--out", out, "--column=notes")
        .refused("\"notes\"", "\"note\"");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'decoder': {'type': 'WordPi",
        "{'normalizer': {'type': 'Precompiled', 'precompiled_charsmap': null}}",
        "{'normalizer': {'type': 'Sequence', 'normalizers': [{'type': 'Precompiled', 'precompiled_charsmap': 'AAAA'}]}}",
        "{'model': {'type': 'BPE', 'vocab': {'a': 0, 'b': 1}, 'merges': ['a b'], 'continuing_subword_prefix': '##'}}",
        "{'model': {'type': 'BPE', 'vocab': {}, 'merges': []}, 'post_processor': {'type': 'TemplateProcessing', 'single': [{'SpecialToken': {'id': 'x', 'type_id': 0}}], 'pair': [], 'special_tokens': {}}}",
        "{'model': {'type': 'BPE', 'vocab': {}, 'merges': []}, 'post_processor': {'type': 'TemplateProcessing', 'single': [{'Sequence': {'id': 'B', 'type_id': 0}}], 'pair': [], 'special_tokens': {}}}"
      })
  void aTokenizerThatWouldEndTheProcessIsRefused(String json) {
    Command.write(bert.folder().resolve("tokenizer.json"), json.replace('\'', '"'));
    runs.train("run").refused("note.encoder", "tokenizer.json is no tokenizer");
  }

  @Test
  void theFoldersPoolingIsTakenOrRefused() throws IOException {
    Path file = bert.folder().resolve("1_Pooling/config.json");
    Command.write(file, "{\"pooling_mode_cls_token\": true, \"pooling_mode_mean_tokens\": false}");
    runs.train("first", "train.epochs=1").succeeded();
    assertThat(
            Json.parse(Files.readString(folder.resolve("first/model.json")))
                .findValuesAsText("pooling"))
        .containsOnly("cls");

    Command.write(file, "{\"pooling_mode_max_tokens\": true}");
    runs.train("run").refused("pools by max", "mean or cls");
    runs.train("run", "data.columns.note.pooling=mean", "train.epochs=1").succeeded();
  }

  @Test
  void whatIsWrongWithTheFolderIsNamed() throws IOException {
    runs.train("run", "data.columns.note.encoder=someone/model")
        .refused("note.encoder", "no folder", "Nothing is downloaded");
    runs.train("run", "data.columns.note.max_length=13").refused("positions for only 12");
    runs.train("run", "data.columns.note.max_length=2").refused("no room");
    runs.train("run", "data.columns.note.embedding_dim=4").refused("with no encoder");
    runs.train("run", "data.columns.note={type: text, freeze: true}")
        .refused("note.freeze", "pretrained");
    runs.train("run", "model={layers: [{linear: 3}]}").refused("note.encoder", "tabular");
    Command.run("train", folder.resolve("job.yaml"), "--out", bert.folder(), "--overwrite")
        .refused("model.safetensors");
    bert.configure("num_hidden_layers", 2);
    runs.train("run").refused("has no tensor \"encoder.layer.1.attention.self.query.weight\"");
    bert.configure("intermediate_size", 7);
    runs.train("run").refused("intermediate.dense.weight has the shape");
    Command.write(bert.folder().resolve("tokenizer.json"), "{\"model\": 1}");
    runs.train("run").refused("tokenizer.json is no tokenizer");
    Files.move(
        bert.folder().resolve("model.safetensors"), bert.folder().resolve("pytorch_model.bin"));
    runs.train("run").refused("only pickled weights", "save_pretrained");
    Files.delete(bert.folder().resolve("tokenizer.json"));
    runs.train("run").refused("has no tokenizer.json");
    bert.configure("hidden_dropout_prob", 1.5);
    runs.train("run").refused("config.json", "hidden_dropout_prob must be from 0 to 1");
    bert.configure("model_type", "mpnet");
    runs.train("run").refused("\"mpnet\"", "distilbert, roberta");
    Command.write(bert.folder().resolve("config.json"), "{");
    runs.train("run").refused("config.json is damaged");
  }

  @Test
  void anotherOptimizerAndShorterEpochsKeepTheRatesAndTheWarmUp() throws IOException {
    runs.train("run", "optimizer=adam", "train={epochs: 20, steps_per_epoch: 1}").succeeded();
    JsonNode job = Json.parse(Files.readString(folder.resolve("run/model.json"))).path("job");
    assertThat(job.at("/optimizer/type").asText()).isEqualTo("adam");
    assertThat(job.at("/optimizer/lr").asDouble()).isEqualTo(1e-4);
    assertThat(job.at("/schedule/0/length").asInt()).isEqualTo(2);
  }

  @Test
  void theBestJobOfASearchFindsItsEncoder() {
    Path job =
        Command.write(folder.resolve("job.yaml"), JOB + "\ntune: {trials: 1}\ntrain: {epochs: 1}");
    Command.run("tune", job, "--out", folder.resolve("search"), "--set=data.validation=0.2")
        .succeeded();
    Command.run("train", folder.resolve("search/best-job.yaml"), "--out", folder.resolve("run"))
        .succeeded();
  }
}
