package dev.lockstep.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each size here would take terabytes, or hours. */
class SizeLimitsTest {
  @TempDir Path folder;
  private Path table;
  private Path job;

  @BeforeEach
  void writeJob() {
    table =
        Command.write(
            folder.resolve("t.csv"),
            IntStream.range(0, 400)
                .mapToObj(
                    i -> "%d,c%d,a|b%d,1 2 3 %d,%d\n".formatted(i % 7, i % 3, i % 5, i % 2, i % 2))
                .collect(Collectors.joining("", "x,city,tags,image,y\n", "")));
    job =
        Command.write(
            folder.resolve("job.yaml"),
            """
            data:
              train: t.csv
              label: y
              columns:
                city: {type: category, hash_buckets: 11}
                tags: {type: multi_category, max_length: 13}
                image: {type: tensor, shape: [1, 2, 2]}
            model: {type: dcn, hidden: [17], embedding_dim: 1024, cross_layers: 1}
            train: {epochs: 1, batch_size: 400}
            """);
  }

  private Command train(String... settings) {
    return Command.run(
        Stream.concat(
                Stream.of("train", job, "--out", folder.resolve("run")),
                Stream.of(settings).map(each -> "--set=" + each))
            .toArray());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "model.hidden=[2000000000]; model.hidden.0 is 2000000000",
        "model.hidden=[1000000, 1000000]; model.hidden.1 is 1000000",
        "model.embedding_dim=2000000000; model.embedding_dim is 2000000000",
        "model={type: dlrm, bottom: [2000000000, 999]}; model.bottom.0 is 2000000000",
        "model.cross_layers=2000000000; model.cross_layers must be at most 1000, not 2000000000",
        "data.columns.city.hash_buckets=2000000000; data.columns.city.hash_buckets is 2000000000",
        "data.columns.tags.max_length=2000000000; tags.max_length must be at most 65536, not 2000000000",
        "train.prefetch=2000000000; train.prefetch must be at most 1024, not 2000000000",
        "cluster.replicas=2000000000; cluster.replicas must be at most 1024, not 2000000000"
      })
  void aJobThatCannotFitIsRefusedByItsKey(String setting, String message) {
    train(setting).refused(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "flatten, {linear: 2000000000}, {linear: 1000}; 2000000000",
        "{conv2d: {channels: 1, kernel: 1, padding: 1000000}}; padding is 1000000",
        "{adaptive_avg_pool2d: 1000000}; adaptive_avg_pool2d is 1000000",
        "{adaptive_avg_pool2d: 25000}, {adaptive_avg_pool2d: 1}; adaptive_avg_pool2d is 25000"
      })
  void soIsAListOfLayers(String layers, String message) {
    train(
            "data.columns.x=ignore",
            "data.columns.city=ignore",
            "data.columns.tags=ignore",
            "model={layers: [" + layers + ", flatten, {linear: 1}]}")
        .refused("model.layers.", message, "GB of memory");
  }

  @Test
  void anEditedDescriptionIsRefusedByItsKey() throws IOException {
    train("model.embedding_dim=2").succeeded();
    Path file = folder.resolve("run/model.json");
    String saved = Files.readString(file);
    for (String key :
        List.of("hidden", "embedding_dim", "cross_layers", "hash_buckets", "max_length")) {
      Command.write(file, saved.replaceFirst("(\"" + key + "\" : (\\[ )?)\\d+", "$1" + 50_000_000));
      Command.run("predict", file.getParent(), table, "--out", folder.resolve("out.csv"))
          .refused("model.json is damaged", key, "50000000");
    }
  }
}
