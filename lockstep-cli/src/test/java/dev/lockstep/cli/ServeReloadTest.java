package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.model.Model;
import dev.lockstep.serving.internal.batching.Batcher;
import dev.lockstep.serving.internal.batching.ModelMetrics;
import dev.lockstep.serving.internal.batching.ModelWatcher;
import dev.lockstep.serving.internal.batching.ServedModel;
import dev.lockstep.serving.internal.protocol.Body;
import dev.lockstep.serving.internal.protocol.MlflowProtocol;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServeReloadTest {
  private static final String ONE = Orders.records(Orders.RECORD);

  @TempDir Path folder;

  private static void copyModel(Path from, Path into) throws IOException {
    Files.createDirectories(into);
    for (String name : List.of("model.json", "model.safetensors")) {
      Files.write(into.resolve(name), Files.readAllBytes(from.resolve(name)));
    }
  }

  /** Passes over what the server said of files that it found half copied. */
  private static void awaitLog(LocalServer served, String part) {
    LocalServer.await(() -> String.valueOf(served.log.poll()).contains(part));
  }

  @Test
  void everyKindOfReplacementIsTakenUpAndNoRequestFails() throws IOException {
    Path link = Files.createSymbolicLink(folder.resolve("current"), Orders.RUN);
    Path run = folder.resolve("run");
    copyModel(Orders.OTHER_RUN, run);
    JsonNode first = Orders.predicted(Orders.RUN, Orders.RECORD);
    JsonNode other = Orders.predicted(Orders.OTHER_RUN, Orders.RECORD);
    try (LocalServer served = new LocalServer(link)) {
      AtomicBoolean busy = new AtomicBoolean(true);
      Runnable client =
          () -> {
            while (busy.get()) {
              JsonNode found = LocalServer.predictions(served.invoke(ONE));
              Orders.assertSameAnswers(found, found.get(0).has("prediction") ? other : first);
            }
          };
      var clients = Stream.generate(() -> Daemons.run("client", client)).limit(3).toList();
      try {
        Files.move(
            Files.createSymbolicLink(folder.resolve("next"), run),
            link,
            StandardCopyOption.ATOMIC_MOVE);
        awaitLog(served, "in place of");
        Orders.assertSameAnswers(LocalServer.predictions(served.invoke(ONE)), other);

        try (Model model = Model.load(Orders.RUN)) {
          model.overwrite(run);
        }
        awaitLog(served, "in place of");
        Orders.assertSameAnswers(LocalServer.predictions(served.invoke(ONE)), first);

        copyModel(Orders.OTHER_RUN, run);
        awaitLog(served, "in place of");
        Orders.assertSameAnswers(LocalServer.predictions(served.invoke(ONE)), other);
      } finally {
        busy.set(false);
      }
      clients.forEach(CompletableFuture::join);
      assertThat(served.get("/metrics").body()).doesNotContain("column=\"amount\"");
    }
  }

  @Test
  void aDamagedModelIsRefusedAndTheOldOneServesOn() throws IOException {
    copyModel(Orders.RUN, folder);
    try (LocalServer served = new LocalServer(folder)) {
      JsonNode before = LocalServer.predictions(served.invoke(ONE));
      Files.write(folder.resolve("model.safetensors"), new byte[100]);
      awaitLog(served, "its checksum is not the one");
      assertThat(LocalServer.predictions(served.invoke(ONE))).isEqualTo(before);

      ObjectNode description =
          (ObjectNode) Json.parse(Files.readString(folder.resolve("model.json")));
      description.putObject("architecture").put("type", "torchscript").put("path", "net.pt");
      Command.write(folder.resolve("model.json"), description.without("weights_crc32c").toString());
      awaitLog(served, "--trust");

      try (Model model = Model.load(Orders.RUN);
          Scope scope = Scope.open()) {
        Autograd.withoutGradients(
            () ->
                model
                    .module()
                    .parameters()
                    .values()
                    .iterator()
                    .next()
                    .tensor()
                    .mulInPlace(Double.NaN));
        model.overwrite(folder);
      }
      awaitLog(served, "holds NaN");
      double refusals = served.metric("model_loads_total{result=\"refused\"}");
      assertThat(refusals).isGreaterThanOrEqualTo(3);
      assertThat(LocalServer.predictions(served.invoke(ONE))).isEqualTo(before);
      assertThat(served.get("/ping").statusCode()).isEqualTo(200);
    }
  }

  @Test
  void eachChangeIsTriedOnceAndTheOldModelIsFreedAfterItsLastUser() throws IOException {
    copyModel(Orders.RUN, folder);
    List<Notice> log = new ArrayList<>();
    try (ModelWatcher models =
            new ModelWatcher(
                folder, false, 1, new ModelMetrics(new PrometheusRegistry()), log::add);
        Batcher batcher =
            new Batcher(new ModelMetrics(new PrometheusRegistry()), LocalServer.PATIENCE)) {
      ServedModel old = models.acquire();
      Supplier<CompletableFuture<Void>> ask =
          () ->
              batcher.submit(
                  new MlflowProtocol(1)
                      .decode(new Body("application/json", UTF_8.encode(ONE), -1), old)
                      .query());
      batcher.start(1);
      Files.delete(folder.resolve("model.json"));
      IntStream.range(0, 5).forEach(i -> models.poll());
      assertThat(log).singleElement().asString().contains("holds no model");

      copyModel(Orders.OTHER_RUN, folder);
      IntStream.range(0, 5).forEach(i -> models.poll());
      assertThat(log).hasSize(2);
      assertThat(models.current().version).isNotEqualTo(old.version);
      ask.get().join();
      old.release();
      LocalServer.await(
          () ->
              ask.get()
                  .handle((done, failure) -> String.valueOf(failure))
                  .join()
                  .contains("closed"));
    }
  }
}
