package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.serving.internal.http.AccessPolicy;
import dev.lockstep.serving.internal.http.PredictionServer;
import dev.lockstep.serving.internal.http.ServerLimits;
import dev.lockstep.serving.internal.http.ServerSettings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BooleanSupplier;

/** A server on a free port of loopback, and a client of it. */
final class LocalServer implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(60);
  static final ServerLimits USUAL = ServerLimits.of(16 << 20, 100_000, 1024);
  static final String INFER = "/v2/models/orders/infer";

  final BlockingQueue<Notice> log = new LinkedBlockingQueue<>();
  final PredictionServer server;
  private final HttpClient client =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  LocalServer(Path run) {
    this(run, USUAL, AccessPolicy.localPrograms("127.0.0.1"));
  }

  LocalServer(Path run, ServerLimits limits, AccessPolicy access) {
    InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    server =
        new PredictionServer(
            new ServerSettings(run, "orders", false, address, access, 1, limits), log::add);
  }

  HttpResponse<String> get(String path, String... headers) {
    return send(request(path, headers));
  }

  HttpResponse<String> post(String path, String type, String body, String... headers) {
    return send(
        request(path, headers)
            .header("Content-Type", type)
            .POST(HttpRequest.BodyPublishers.ofString(body)));
  }

  HttpResponse<String> invoke(String json, String... headers) {
    return post("/invocations", "application/json", json, headers);
  }

  HttpRequest.Builder request(String path, String... headers) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.port() + path))
            .timeout(PATIENCE);
    return headers.length == 0 ? request : request.headers(headers);
  }

  HttpResponse<String> send(HttpRequest.Builder request) {
    return client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
  }

  /** A connection on which this much has been sent. */
  Socket connect(String sent) throws IOException {
    Socket socket = new Socket(InetAddress.getLoopbackAddress(), server.port());
    socket.setSoTimeout((int) PATIENCE.toMillis());
    socket.getOutputStream().write(sent.getBytes(UTF_8));
    return socket;
  }

  /** The headers of a POST of so many bytes of JSON, after which the connection ends. */
  static String head(long length) {
    return "POST /invocations HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        + "Content-Type: application/json\r\nContent-Length: "
        + length
        + "\r\n\r\n";
  }

  static String rest(Socket socket) throws IOException {
    return new String(socket.getInputStream().readAllBytes(), UTF_8);
  }

  static JsonNode predictions(HttpResponse<String> response) {
    assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    return Json.parse(response.body()).get("predictions");
  }

  /** The value of a series, such as {@code rows_total}. */
  double metric(String series) {
    String start = "lockstep_" + series + " ";
    return get("/metrics")
        .body()
        .lines()
        .filter(line -> line.startsWith(start))
        .mapToDouble(line -> Double.parseDouble(line.substring(start.length())))
        .findFirst()
        .orElse(Double.NaN);
  }

  static void await(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(PATIENCE);
      Daemons.pause(Duration.ofMillis(5));
    }
  }

  @Override
  public void close() {
    server.close();
  }
}
