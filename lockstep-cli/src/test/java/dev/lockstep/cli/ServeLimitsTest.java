package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Token;
import dev.lockstep.serving.internal.http.AccessPolicy;
import dev.lockstep.serving.internal.http.ServerLimits;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ServeLimitsTest {
  private static final String ONE = Orders.records(Orders.RECORD);

  private static LocalServer limited(
      int bodyBytes, int queue, int connections, long memory, Duration deadline) {
    ServerLimits limits = new ServerLimits(bodyBytes, 3, 12, queue, connections, memory, deadline);
    return new LocalServer(Orders.RUN, limits, AccessPolicy.ANYONE);
  }

  @Test
  void tooManyBytesRowsOrAnswersAreRefused() throws IOException {
    try (LocalServer served = limited(1000, 8, 8, 1 << 20, LocalServer.PATIENCE);
        Socket announced = served.connect(LocalServer.head(1L << 40))) {
      assertThat(LocalServer.rest(announced)).contains(" 413 ", "at most 1,000 bytes");
      String chunked =
          "POST /invocations HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";
      try (Socket endless =
          served.connect(chunked + ("200\r\n" + " ".repeat(0x200) + "\r\n").repeat(2))) {
        assertThat(LocalServer.rest(endless)).contains(" 413 ");
      }
      try (Socket eager = served.connect(LocalServer.head(20 << 20) + " ".repeat(20 << 20))) {
        assertThat(LocalServer.rest(eager)).contains(" 413 ");
      }
      String three = Orders.records(Orders.RECORD, Orders.RECORD, Orders.RECORD);
      assertThat(LocalServer.predictions(served.invoke(three))).hasSize(3);
      assertThat(served.invoke(three.replace("[{", "[" + Orders.RECORD + ", {")).body())
          .contains("at most 3 rows");
      assertThat(served.invoke("{\"params\": {\"reasons\": 1}, " + three.substring(1)).body())
          .contains("at most 12 values");
      LocalServer.await(() -> served.metric("reserved_bytes") == 0);
      assertThat(served.metric("queued_requests")).isZero();
    }
  }

  @Test
  void aFullQueueSaysWhenToTryAgain() {
    try (LocalServer served = limited(1000, 0, 8, 1 << 20, LocalServer.PATIENCE)) {
      HttpResponse<String> response = served.invoke(ONE);
      assertThat(response.statusCode()).isEqualTo(429);
      assertThat(response.headers().firstValue("Retry-After")).contains("1");
      assertThat(served.get("/ping").statusCode()).isEqualTo(200);
    }
  }

  @Test
  void stalledUploadsCannotTakeTheMemoryOfSmallRequests() throws IOException {
    String padded = ONE + " ".repeat(100_000);
    try (LocalServer served = limited(4 << 20, 8, 8, 4 << 20, LocalServer.PATIENCE)) {
      try (Socket stalled = served.connect(LocalServer.head(3_000_000) + " ".repeat(2_999_999))) {
        LocalServer.await(() -> served.metric("reserved_bytes") == 3_000_000);
        assertThat(served.invoke(padded).statusCode()).isEqualTo(503);
        assertThat(served.invoke(ONE).statusCode()).isEqualTo(200);
      }
      LocalServer.await(() -> served.metric("reserved_bytes") == 0);
      assertThat(served.invoke(padded).statusCode()).isEqualTo(200);
      assertThat(served.invoke(padded.repeat(3)).body())
          .contains("more memory than this server has");
    }
  }

  @Test
  void slowClientsHoldUpNobodyAndGiveWayAtTheLimitOfConnections() throws IOException {
    List<Socket> slow = new ArrayList<>();
    try (LocalServer served = limited(1000, 2, 50, 1 << 20, LocalServer.PATIENCE)) {
      for (int i = 0; i < 100; i++) {
        slow.add(
            served.connect(
                i % 2 == 0 ? "POST /invoc" : LocalServer.head(ONE.length()) + ONE.charAt(0)));
      }
      assertThat(LocalServer.predictions(served.invoke(ONE))).hasSize(1);
      LocalServer.await(() -> served.metric("connections") <= 50);
      slow.get(99).getOutputStream().write(ONE.substring(1).getBytes(UTF_8));
      assertThat(LocalServer.rest(slow.get(99))).contains(" 200 ", "prediction_grade");
      for (Socket socket : slow) {
        socket.close();
      }
    }
  }

  @Test
  void aBodyThatComesTooLateIsRefused() {
    try (LocalServer served = limited(1000, 8, 8, 1 << 20, Duration.ZERO)) {
      assertThat(served.invoke(ONE).statusCode()).isEqualTo(408);
    }
  }

  @Test
  void stoppingFailsReadinessFirstAndFinishesWhatHasBegun() throws IOException {
    LocalServer served = new LocalServer(Orders.RUN);
    try (Socket unsure = served.connect("POST /invocations HTTP/1.1\r\nHo");
        Socket begun = served.connect(LocalServer.head(ONE.length()) + ONE.charAt(0))) {
      LocalServer.await(() -> served.metric("reserved_bytes") > 0);
      served.server.beginDraining();
      assertThat(
              Stream.of(
                      "/ping",
                      "/health",
                      "/v2/health/ready",
                      "/v2/models/orders/ready",
                      "/v2/health/live")
                  .map(path -> served.get(path).statusCode()))
          .containsExactly(503, 503, 503, 503, 200);
      assertThat(served.invoke(ONE).headers().firstValue("Connection")).contains("close");
      CompletableFuture<Void> closed = Daemons.run("closing", served::close);
      LocalServer.await(() -> served.server.port() < 0);
      assertThat(Daemons.endsWithin(closed, Duration.ofMillis(400))).isFalse();
      begun.getOutputStream().write(ONE.substring(1).getBytes(UTF_8));
      assertThat(LocalServer.rest(begun)).contains(" 200 ", "prediction_grade");
      closed.join();
      assertThat(LocalServer.rest(unsure)).doesNotContain(" 500 ");
    }
    assertThat(served.log).isEmpty();
  }

  @Test
  void withATokenOnlyHealthChecksNeedNone() {
    AccessPolicy access = AccessPolicy.bearerOf(Token.of("Sesame", "the test"));
    try (LocalServer served = new LocalServer(Orders.RUN, LocalServer.USUAL, access)) {
      assertThat(
              Stream.of(
                      "Bearer Sesame",
                      "bearer Sesame",
                      "Bearer sesame",
                      "Bearer Sesam",
                      "Sesame",
                      "Bearer")
                  .map(given -> served.invoke(ONE, "Authorization", given).statusCode()))
          .containsExactly(200, 200, 401, 401, 401, 401);
      assertThat(
              Stream.of(
                      "/ping",
                      "/v2/health/live",
                      "/v2/models/orders/ready",
                      "/metrics",
                      "/v2/models/orders",
                      "/none")
                  .map(path -> served.get(path).statusCode()))
          .containsExactly(200, 200, 200, 401, 401, 401);
    }
  }

  @Test
  void withNoTokenWebPagesAreRefused() throws IOException {
    try (LocalServer served = new LocalServer(Orders.RUN)) {
      assertThat(served.invoke(ONE, "Origin", "https://page.example").statusCode()).isEqualTo(403);
      for (String host :
          List.of("page.example:80", "127.0.0.1.example", "localhost:80", "[::1]:80")) {
        try (Socket socket =
            served.connect(LocalServer.head(ONE.length()).replace("localhost", host) + ONE)) {
          assertThat(LocalServer.rest(socket))
              .contains(host.contains("example") ? " 403 " : " 200 ");
        }
      }
    }
  }

  @Test
  void theCommandSaysWhyItCannotStart() throws IOException {
    // With no model, no mistake here can leave a server answering other hosts.
    Path none = Orders.RUN.resolve("none");
    Command.run("serve", none, "--host=0.0.0.0", "--port=0").refused("needs a token", "--no-token");
    Command.run("serve", none, "--port=0").refused("holds no model");
    Command.run("serve", none, "--token-file", none).refused("none");
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Command.run("serve", Orders.RUN, "--port", taken.getLocalPort())
          .refused("port " + taken.getLocalPort(), "in use", "--port");
    }
  }
}
