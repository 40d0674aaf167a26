package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.onnxruntime.OrtException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.PretrainedColumns;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.serving.internal.batching.Batcher;
import dev.lockstep.serving.internal.batching.ModelMetrics;
import dev.lockstep.serving.internal.batching.ModelWatcher;
import dev.lockstep.serving.internal.batching.Query;
import dev.lockstep.serving.internal.protocol.Body;
import dev.lockstep.serving.internal.protocol.MlflowProtocol;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pictures of stripes that run across or down, which no mean of the pixels tells apart. */
class PicturesTest {
  private static final int SIDE = 8;
  private static final List<String> CLASSES = List.of("across", "down");
  private static final String TABLE =
      "{data: {train: tables/rows.csv, label: y}, model: {members: 1}, train: {epochs: 1}, cluster: {replicas: 1}}";

  @TempDir static Path shared;
  private static Path pets;
  private static Path run;
  private static String printed;

  @TempDir Path folder;

  @BeforeAll
  static void trainOnAFolder() {
    pets = shared.resolve("pets");
    for (int i = 0; i < 80; i++) {
      String name = (i % 5 == 0 ? "_DSC" + i + ".JPG" : i + ".png");
      draw(pets.resolve(i < 64 ? "train" : "val").resolve(CLASSES.get(i % 2)).resolve(name), i);
    }
    for (String litter : List.of("README.md", "down/Thumbs.db", "down/._1.png", "down/notes.txt")) {
      Command.write(pets.resolve("train").resolve(litter), "no picture");
    }
    run = shared.resolve("run");
    printed =
        Command.run(
                "train",
                pets,
                "--out",
                run,
                "--set=train.epochs=15",
                "--set=model.members=1",
                "--set=cluster.replicas=1")
            .succeeded()
            .err();
  }

  /** Its stripes run across if {@code number} is even. */
  private static Path draw(Path file, int number) {
    Random random = new Random(number);
    BufferedImage image = new BufferedImage(SIDE, SIDE, BufferedImage.TYPE_INT_RGB);
    for (int at = 0; at < SIDE * SIDE; at++) {
      int line = (number % 2 == 0 ? at / SIDE : at % SIDE) + number / 2;
      image.setRGB(at % SIDE, at / SIDE, line / 2 % 2 * 0xa0a0a0 + (random.nextInt() & 0x3f3f3f));
    }
    Disk.createFolder(file.getParent());
    String format = file.toString().endsWith(".png") ? "png" : "jpeg";
    Disk.publish(file, draft -> ImageIO.write(image, format, draft.toFile()));
    return file;
  }

  private static Path held(int number) {
    return pets.resolve("val").resolve(CLASSES.get(number % 2)).resolve(number + ".png");
  }

  /** The label needs both the picture and the number. Every tenth row has no picture. */
  private TableRuns table(String job) {
    TableRuns runs = new TableRuns(folder, job);
    runs.table(
        "tables/rows.csv",
        "photo,size,y",
        IntStream.range(0, 50),
        row -> {
          draw(folder.resolve("tables/img/" + row + ".png"), row);
          return (row % 10 == 9 ? "" : "img/" + row + ".png")
              + ("," + row % 3 + "," + (row % 3 + 3 * (row % 2)));
        });
    return runs;
  }

  @Test
  void aFolderOfClassesNeedsNoJob() {
    assertThat(printed)
        .contains("picture [3, 8, 8]", "64 training rows, 16 validation rows", "notes.txt")
        .doesNotContain("Thumbs.db");
    assertThat(TableRuns.scores(Command.run("evaluate", run, pets.resolve("val"), "--json")))
        .containsEntry("accuracy", 1.0);
    assertThat(Command.run("explain", run, pets.resolve("val"), "--json").succeeded().out())
        .contains("image");
    draw(folder.resolve("new/b.png"), 101);
    draw(folder.resolve("new/a.jpg"), 100);
    Path out = folder.resolve("out.csv");
    Command.run("predict", run, folder.resolve("new"), "--out", out, "--reasons=1").succeeded();
    assertThat(Command.sql("SELECT image, prediction FROM '" + out + "'"))
        .containsExactly(
            List.of(folder.resolve("new/a.jpg").toString(), "across"),
            List.of(folder.resolve("new/b.png").toString(), "down"));
    Command.run("evaluate", run, folder.resolve("new")).refused("a subfolder for each class");
  }

  @Test
  void numberedFoldersAreClassesAndThePartsOfADataSetAreNot() {
    IntStream.range(0, 60).forEach(i -> draw(folder.resolve("many/" + i + "/a.png"), i));
    assertThat(Command.run("init", folder.resolve("many")).succeeded().out())
        .contains("task: multiclass", "type: image");
    new TableRuns(folder, "data: {train: '" + pets + "'}")
        .train("run")
        .refused("not its classes", pets.resolve("train").toString());
    for (String parts :
        List.of(
            "Training/cat Testing/cat",
            "seg_train/cat seg_test/cat",
            "train test",
            "train_images test_images")) {
      Path set = folder.resolve("set" + parts.length());
      Stream.of(parts.split(" ", -1)).forEach(part -> draw(set.resolve(part + "/a.png"), 0));
      Command.run("init", set).refused("not its classes");
    }
  }

  @Test
  void aClassMayHaveAnyName() {
    List<String> names = List.of("NA", "bullet_train/2021", "test_tube");
    IntStream.range(0, 30)
        .forEach(i -> draw(folder.resolve("set/" + names.get(i % 3) + "/" + i + ".png"), i));
    assertThat(
            new TableRuns(folder, "{data: {train: set}, model: {members: 1}, train: {epochs: 1}}")
                .train("run")
                .succeeded()
                .err())
        .contains("3 classes")
        .doesNotContain("dropped");
  }

  @Test
  void theBytesOfAWebPAreNoPath() {
    Path table =
        Command.parquet(
            folder.resolve("webp.parquet"),
            "SELECT from_hex('52494646ff00000057454250' || repeat('ff', 50)) AS image");
    Command.run("predict", run, table, "--out", folder.resolve("out.csv"))
        .refused("is not an image");
  }

  @Test
  void aColumnOfPathsIsLearntFromBesideTheOthers() {
    TableRuns runs = table(TABLE);
    String[] settings = {"train.epochs=30", "task=regression"};
    assertThat(runs.train("run", settings).succeeded().err()).containsPattern("photo +picture");
    Path later =
        Command.write(
            folder.resolve("later.csv"),
            "photo,size\n%s,0\n%1$s,2\n%s,0\n,1\n".formatted(held(66), held(67)));
    assertThat(runs.predictions("run", later, "prediction"))
        .containsExactly(new double[] {0, 2, 3, 4}, within(0.9));
  }

  @Test
  void theLayoutTheDataServiceAndAResumeDoNotChangeTheTraining() {
    TableRuns runs =
        table(
            """
            data: {train: tables/rows.csv, label: y, columns: {photo: {type: image, augment: [shift, flip]}}}
            model: {members: 1, hidden: [4]}
            optimizer: {type: sgd, lr: 0.02}
            schedule: []
            train: {epochs: 2, batch_size: 25}
            cluster: {replicas: 1}
            checkpoint: {every: 1}
            """);
    runs.train("one").succeeded();
    double[] expected = runs.parameters("one");
    runs.train("three", "cluster.replicas=3").succeeded();
    assertThat(runs.parameters("three")).containsExactly(expected, within(1e-4));
    runs.train("resumed", "train.epochs=1").succeeded();
    runs.resume("resumed").succeeded();
    assertThat(runs.parameters("resumed")).containsExactly(expected, within(1e-4));
    Path file = folder.resolve("service.json");
    CompletableFuture<Command> service =
        Daemons.supply("service", () -> Command.run("data-service", file, "--procs=1"));
    Command.run(
            "train",
            folder.resolve("job.yaml"),
            "--out=" + folder.resolve("served"),
            "--data-service=" + file,
            "--stop-data-service")
        .succeeded();
    Daemons.result(service).succeeded();
    assertThat(runs.parameters("served")).containsExactly(expected, within(1e-4));
    runs.train("parts", "train.accumulation=2").refused("batch_norm: per_worker");
    runs.train("plain", "data.columns.photo.augment=none").succeeded();
    assertThat(runs.parameters("plain")).isNotEqualTo(expected);

    draw(folder.resolve("tables/img/3.png"), 1000);
    runs.resume("resumed", "train.epochs=3").refused("data");
    runs.train("changed").succeeded();
    assertThat(runs.parameters("changed")).isNotEqualTo(expected);
  }

  @Test
  void aLauncherFindsThePicturesThatAnotherHostNeeds() {
    table(TABLE);
    Job job = Job.read(new JobText("the job", TABLE), folder);
    assertThat(new Tables(job.data(), folder).namedPictures())
        .hasSize(45)
        .contains(folder.resolve("tables/img/0.png"));
    Path later = Command.write(folder.resolve("later.csv"), "image\ntables/img/1.png\n");
    assertThat(
            SavedRun.namedPictures(
                run, new SavedRun.Input(later, List.of(), List.of(), ReadingProgress.NONE)))
        .containsExactly(folder.resolve("tables/img/1.png"));
    Path weights = Command.write(folder.resolve("net/model.safetensors"), "");
    Path config = Command.write(folder.resolve("net/config.json"), "{}");
    JobText tuned = new JobText("the job", TABLE);
    tuned.set("data.columns.photo={type: image, encoder: net/model.safetensors}");
    assertThat(new PretrainedColumns(Job.read(tuned, folder).data(), folder).files())
        .containsExactly(weights, config);
  }

  @Test
  void picturesThatArriveLateAreFound() throws IOException {
    TableRuns runs = table(TABLE);
    Files.move(folder.resolve("tables/img"), folder.resolve("away"));
    assertThat(runs.train("without").succeeded().err()).contains("\"photo\" names pictures, but");
    runs.train("named", "data.columns.photo=image").refused("rows.csv:", "there is no file");
    Files.move(folder.resolve("away"), folder.resolve("tables/img"));
    assertThat(runs.train("with").succeeded().err()).containsPattern("photo +picture");
  }

  @Test
  void aPretrainedResNetIsFrozenOrTunedAndNeedsItsFileOnlyToBegin() throws IOException {
    Path weights = Files.createDirectory(folder.resolve("net")).resolve("model.safetensors");
    Command.write(
        weights.resolveSibling("config.json"),
        "{\"pretrained_cfg\": {\"mean\": [0.4, 0.5, 0.6], \"input_size\": [3, 50, 50]}}");
    TableRuns runs =
        new TableRuns(
            folder,
            "{data: {train: '%s', columns: {image: {type: image, encoder: net}}}, model: {members: 1}, train: {epochs: 1}, cluster: {replicas: 1}}"
                .formatted(pets.resolve("train")));
    try (Scope scope = Scope.open()) {
      // From this size on, the small network has torchvision's stem.
      runs.train("source", "data.columns.image={type: image, size: 50}", "train.epochs=1")
          .succeeded();
      Map<String, Tensor> trained = encoderOf(folder.resolve("source"));
      Safetensors.write(weights, Tensors.of(trained).with("fc.weight", Tensor.zeros(7, 128)));
      runs.train("frozen", "data.columns.image.freeze=true").succeeded();
      runs.train("tuned").succeeded();
      encoderOf(folder.resolve("frozen"))
          .forEach((name, own) -> assertThat(own.toBytes()).isEqualTo(trained.get(name).toBytes()));
      float[] first = trained.get("conv1.weight").toFloatArray();
      assertThat(encoderOf(folder.resolve("tuned")).get("conv1.weight").toFloatArray())
          .isNotEqualTo(first)
          .containsExactly(first, within(1e-3f));
    }
    Files.delete(weights);
    assertThat(
            Json.parse(Files.readString(folder.resolve("frozen/model.json"))).at("/columns/0/mean"))
        .hasToString("[0.4,0.5,0.6]");
    runs.evaluate("frozen", pets.resolve("val")).succeeded();
    runs.train("later", "model.init=tuned", "data.columns=null").succeeded();
    runs.train("gone").refused("data.columns.image.encoder", "model.safetensors");
  }

  private static Map<String, Tensor> encoderOf(Path trained) {
    String prefix = "encoders.0.";
    return Safetensors.read(trained.resolve("model.safetensors")).asMap().entrySet().stream()
        .filter(each -> each.getKey().startsWith(prefix))
        .collect(
            Collectors.toMap(
                each -> each.getKey().substring(prefix.length()), Map.Entry::getValue));
  }

  @Test
  void layersOfOnesOwnTakeThePixels() {
    TableRuns runs =
        new TableRuns(
            folder,
            """
            data: {train: '%s', columns: {image: {type: image, size: 10, channels: 1}}}
            model: {type: sequential, layers: [{conv2d: {channels: 4, kernel: 3}}, relu, flatten, {linear: 2}]}
            optimizer: {type: adam, lr: 0.02}
            train: {epochs: 15, batch_size: 32}
            cluster: {replicas: 1}
            """
                .formatted(pets.resolve("train")));
    runs.train("planned").succeeded();
    runs.train("eager", "train.eager=true").succeeded();
    assertThat(runs.parameters("eager")).containsExactly(runs.parameters("planned"), within(1e-2));
    assertThat(TableRuns.scores(runs.evaluate("planned", pets.resolve("val"))))
        .containsEntry("accuracy", 1.0);
  }

  @Test
  void aDamagedOrHugePictureIsNamed() throws IOException {
    TableRuns runs = table(TABLE);
    Path picture = folder.resolve("tables/img/4.png");
    byte[] png = Files.readAllBytes(picture);
    byte[] jpeg = Files.readAllBytes(draw(folder.resolve("whole.jpg"), 4));
    Files.write(picture, Arrays.copyOf(jpeg, jpeg.length - 12));
    runs.train("run").refused("rows.csv:6", picture + " does not decode", "leave it out");
    Files.writeString(picture, "<html>Not found</html>");
    runs.train("run").refused(picture + " is not an image");
    Files.write(picture, ByteBuffer.wrap(png).putInt(16, 20_000).putInt(20, 20_000).array());
    runs.train("run").refused(picture + " has more than 100000000 pixels", "Scale it down");
  }

  @Test
  void javaParquetAndOnnxAnswerAlike() throws IOException, OrtException {
    byte[] bytes = Files.readAllBytes(held(67));
    Path table =
        Command.parquet(
            folder.resolve("bytes.parquet"),
            "SELECT from_hex('" + HexFormat.of().formatHex(bytes) + "') AS image");
    Command.run("predict", run, table, "--out", folder.resolve("out.csv")).succeeded();
    double expected = Command.probabilities(folder.resolve("out.csv"))[0];
    try (Model model = Model.load(run)) {
      for (Object cell : List.of(bytes, held(67))) {
        assertThat(model.predict(Map.of("image", cell)).probability())
            .isCloseTo(expected, within(1e-6));
      }
      assertThatThrownBy(() -> model.predict(Map.of("image", held(67).toString())))
          .hasMessageContaining("never opened as a path");
    }
    Path file = folder.resolve("model.onnx");
    assertThat(Command.run("export", run, "--out", file).succeeded().out())
        .contains("[rows, 3, 8, 8]", "RGB from 0 to 255");
    BufferedImage image = ImageIO.read(held(67).toFile());
    int[][][][] pixels = new int[1][3][SIDE][SIDE];
    for (int at = 0; at < 3 * SIDE * SIDE; at++) {
      int channel = at / (SIDE * SIDE);
      int y = at / SIDE % SIDE;
      pixels[0][channel][y][at % SIDE] = image.getRaster().getSample(at % SIDE, y, channel);
    }
    Object answer =
        OnnxRows.run(file, Json.MAPPER.valueToTree(Map.of("image", pixels)))
            .get("probability")
            .get(0);
    assertThat((Double) answer).isCloseTo(expected, within(1e-5));
  }

  @Test
  void aServerTakesBytesAndNeverAPath() throws IOException {
    byte[] bytes = Files.readAllBytes(held(67));
    try (LocalServer server = new LocalServer(run)) {
      for (HttpResponse<String> answer :
          everyWay(server, Base64.getEncoder().encodeToString(bytes), bytes)) {
        assertThat(answer.statusCode()).as(answer.body()).isEqualTo(200);
        assertThat(answer.body()).contains("down");
      }
      for (String path : List.of(held(67).toString(), held(67).toUri().toString())) {
        for (HttpResponse<String> answer : everyWay(server, path, path.getBytes(UTF_8))) {
          assertThat(answer.statusCode()).as(answer.body()).isEqualTo(400);
          assertThat(answer.body()).containsAnyOf("is not Base64", "is not an image");
        }
      }
    }
  }

  @Test
  void picturesThatAreSlowToDecodeEndAtTheDeadline() throws IOException {
    ByteArrayOutputStream huge = new ByteArrayOutputStream();
    ImageIO.write(new BufferedImage(8000, 4000, BufferedImage.TYPE_BYTE_BINARY), "png", huge);
    List<byte[]> distinct =
        IntStream.range(0, 250)
            .mapToObj(i -> Arrays.copyOf(huge.toByteArray(), huge.size() + i))
            .toList();
    ModelMetrics metrics = new ModelMetrics(new PrometheusRegistry());
    try (ModelWatcher models = new ModelWatcher(run, false, 1, metrics, note -> {});
        Batcher hasty = new Batcher(metrics, Duration.ofMillis(50))) {
      hasty.start(1);
      ByteBuffer body = ByteBuffer.wrap(Json.MAPPER.writeValueAsBytes(Map.of("inputs", distinct)));
      Query query =
          new MlflowProtocol(250)
              .decode(new Body("application/json", body, -1), models.current())
              .query();
      assertThatThrownBy(hasty.submit(query)::join).hasMessageContaining("no answer within");
    }
  }

  @Test
  void aLargeNetworkPredictsFewRowsAtOnce() {
    ModelSpec small = SavedModel.read(run, saved -> saved.spec(false));
    ImageColumn own = small.features().of(ImageColumn.class).get(0);
    ImageColumn large =
        new ImageColumn(
            "image",
            224,
            own.mean(),
            own.std(),
            List.of(),
            new ImageColumn.Backbone(
                ResNetShape.named("resnet50", 3), ImageColumn.Statistics.FIXED, null));
    ModelSpec spec =
        new ModelSpec(
            small.architecture(),
            new Features(List.of(large)),
            small.labels(),
            small.outputs(),
            small.factory());
    assertThat(new Inference(spec, null).batchRows()).isBetween(2, 8);
  }

  private static List<HttpResponse<String>> everyWay(LocalServer server, String text, byte[] raw) {
    String tensor =
        "{\"inputs\": [{\"name\": \"image\", \"datatype\": \"BYTES\", \"shape\": [1], %s}]}";
    byte[] head =
        tensor
            .formatted("\"parameters\": {\"binary_data_size\": " + (raw.length + 4) + "}")
            .getBytes(UTF_8);
    ByteBuffer body =
        ByteBuffer.allocate(head.length + 4 + raw.length).order(ByteOrder.LITTLE_ENDIAN);
    body.put(head).putInt(raw.length).put(raw);
    return List.of(
        server.invoke("{\"dataframe_records\": [{\"image\": \"" + text + "\"}]}"),
        server.invoke("{\"inputs\": [\"data:image/png;base64," + text + "\"]}"),
        server.post("/invocations", "text/csv", "image\n" + text + "\n"),
        server.post(
            LocalServer.INFER,
            "application/json",
            tensor.formatted("\"data\": [\"" + text + "\"]")),
        server.send(
            server
                .request(LocalServer.INFER, "Inference-Header-Content-Length", "" + head.length)
                .header("Content-Type", "application/octet-stream")
                .POST(HttpRequest.BodyPublishers.ofByteArray(body.array()))));
  }
}
