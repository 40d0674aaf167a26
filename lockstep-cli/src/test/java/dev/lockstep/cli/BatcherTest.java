package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.serving.internal.batching.Batcher;
import dev.lockstep.serving.internal.batching.ModelMetrics;
import dev.lockstep.serving.internal.batching.ModelWatcher;
import dev.lockstep.serving.internal.protocol.Body;
import dev.lockstep.serving.internal.protocol.MlflowProtocol;
import dev.lockstep.serving.internal.protocol.Protocol;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Queries are submitted before the thread starts, so that it finds them all waiting. */
class BatcherTest {
  private static ModelWatcher models;

  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Batcher batcher = new Batcher(new ModelMetrics(registry), LocalServer.PATIENCE);

  @BeforeAll
  static void load() {
    models =
        new ModelWatcher(
            Orders.RUN, false, 1, new ModelMetrics(new PrometheusRegistry()), note -> {});
  }

  @AfterAll
  static void unload() {
    models.close();
  }

  @AfterEach
  void stop() {
    batcher.close();
  }

  private static CompletableFuture<JsonNode> submit(Batcher batcher, String record, int rows) {
    String json = Orders.records(Collections.nCopies(rows, record).toArray(String[]::new));
    Protocol.Decoded decoded =
        new MlflowProtocol(rows)
            .decode(new Body("application/json", UTF_8.encode(json), -1), models.current());
    return batcher
        .submit(decoded.query())
        .thenApply(
            done ->
                Json.parse(UTF_8.decode(decoded.encode().get().bytes()).toString())
                    .get("predictions"));
  }

  @Test
  void waitingQueriesShareOnePassAndABadOneFailsAlone() {
    String other = Orders.RECORD.replace("[1, 0]", "[0, 2]");
    var overflowing = submit(batcher, Orders.RECORD.replace("[1, 0]", "[3e38, 3e38]"), 1);
    var first = submit(batcher, Orders.RECORD, 2);
    var undated = submit(batcher, Orders.RECORD.replace("2024-02-03", "soon"), 1);
    var last = submit(batcher, other, 1);
    batcher.start(1);
    Orders.assertSameAnswers(
        first.join(), Orders.predicted(Orders.RUN, Orders.RECORD + "\n" + Orders.RECORD));
    Orders.assertSameAnswers(last.join(), Orders.predicted(Orders.RUN, other));
    assertThatThrownBy(overflowing::join).hasMessageContaining("not finite");
    assertThatThrownBy(undated::join).hasMessageContaining("\"day\"");
    var passes =
        ((HistogramSnapshot) registry.scrape("lockstep_batch_rows"::equals).get(0))
            .getDataPoints()
            .get(0);
    assertThat(passes.getCount()).isOne();
    assertThat(passes.getSum()).isEqualTo(4);
  }

  @Test
  void aHugeQueryLetsLaterOnesGoAhead() {
    List<Integer> finished = new CopyOnWriteArrayList<>();
    var all =
        Stream.of(5000, 300, 1)
            .map(
                rows ->
                    submit(batcher, Orders.RECORD, rows)
                        .thenAccept(answers -> finished.add(answers.size())))
            .toList();
    batcher.start(1);
    all.forEach(CompletableFuture::join);
    assertThat(finished).containsExactly(1, 300, 5000);
  }

  @Test
  void aQueryIsRefusedPastItsDeadlineOrOnceTheBatcherCloses() {
    try (Batcher hasty = new Batcher(new ModelMetrics(new PrometheusRegistry()), Duration.ZERO)) {
      hasty.start(1);
      assertThatThrownBy(submit(hasty, Orders.RECORD, 1)::join)
          .hasMessageContaining("no answer within");
    }
    var left = submit(batcher, Orders.RECORD, 1);
    batcher.close();
    assertThatThrownBy(left::join).hasMessageContaining("stopping");
  }
}
