package dev.lockstep.serving.internal.http;

import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Versions;
import dev.lockstep.serving.internal.batching.ModelWatcher;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.protocol.Body;
import dev.lockstep.serving.internal.protocol.MlflowProtocol;
import dev.lockstep.serving.internal.protocol.OpenInferenceProtocol;
import dev.lockstep.serving.internal.protocol.Protocol;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * Sends each path to what answers it. It runs on the threads that read the sockets, so never waits.
 */
final class Routes extends Handler.Abstract.NonBlocking {
  private static final Pattern OF_MODEL =
      Pattern.compile("/v2/models/([^/]+)(?:/versions/([^/]+))?(/ready|/infer)?/?");
  private static final String HEALTH = "health";
  private static final String OTHER = "other";

  /**
   * What answers a path.
   *
   * @param page the body for a GET, or null for a POST of rows
   * @param version the only one that may answer those, if the path names one
   */
  private record Route(String endpoint, @Nullable Supplier<Body> page, @Nullable String version) {
    Route(String endpoint, @Nullable Supplier<Body> page) {
      this(endpoint, page, null);
    }
  }

  private final AccessPolicy access;
  private final ModelWatcher models;
  private final Exchanges exchanges;
  private final Responder responder;
  private final MlflowProtocol mlflow;
  private final OpenInferenceProtocol openInference;
  private final Map<String, Route> fixed;

  Routes(
      ServerSettings settings,
      ModelWatcher models,
      Exchanges exchanges,
      Responder responder,
      PrometheusRegistry registry) {
    access = settings.access();
    this.models = models;
    this.exchanges = exchanges;
    this.responder = responder;
    mlflow = new MlflowProtocol(settings.limits().rows());
    openInference = new OpenInferenceProtocol(settings.name(), settings.limits().rows());
    Route ping = readiness(() -> Body.text("\n"));
    Route server = new Route("metadata", openInference::serverMetadata);
    fixed =
        Map.of(
            "/invocations",
            new Route("invocations", null),
            "/ping",
            ping,
            "/health",
            ping,
            "/version",
            new Route("metadata", () -> Body.text(Versions.all().get("lockstep") + "\n")),
            "/metrics",
            new Route("metrics", () -> scrape(registry)),
            "/v2",
            server,
            "/v2/",
            server,
            "/v2/health/live",
            new Route(HEALTH, () -> openInference.health("live")),
            "/v2/health/ready",
            readiness(() -> openInference.health("ready")));
  }

  @Override
  public boolean handle(Request request, Response response, Callback done) {
    String path = request.getHttpURI().getDecodedPath();
    Route route = fixed.containsKey(path) ? fixed.get(path) : routeOfModel(path);
    Responder.Call call = new Responder.Call(request, response, route.endpoint(), protocolOf(path));
    Supplier<Body> page = route.page();
    Body body;
    try {
      if (!route.endpoint().equals(HEALTH)) {
        access.check(request);
      }
      requireMethod(call, page == null);
      if (page == null) {
        requirePlainBody(request);
        exchanges.start(call, route.version(), done);
        return true;
      }
      body = page.get();
    } catch (RuntimeException e) {
      responder.sendError(call, e, done);
      return true;
    }
    responder.send(call, HttpStatus.OK_200, body, done);
    return true;
  }

  /** For what Jetty itself refuses, such as a header that is too long. */
  boolean handleError(Request request, Response response, Callback done) {
    // Stopping cuts off the requests whose headers have yet to arrive.
    int status =
        responder.isDraining() && response.getStatus() >= 500
            ? HttpStatus.SERVICE_UNAVAILABLE_503
            : response.getStatus();
    Object reason = status < 500 ? request.getAttribute(ErrorHandler.ERROR_MESSAGE) : null;
    Refusal refusal = new Refusal(status, Objects.toString(reason, HttpStatus.getMessage(status)));
    Protocol protocol = protocolOf(String.valueOf(request.getHttpURI().getPath()));
    responder.sendError(new Responder.Call(request, response, OTHER, protocol), refusal, done);
    return true;
  }

  private Protocol protocolOf(String path) {
    return path.startsWith("/v2") ? openInference : mlflow;
  }

  private Route routeOfModel(String path) {
    Matcher parts = OF_MODEL.matcher(path);
    if (!parts.matches()) {
      return notFound(
          "there is no "
              + Spelling.quote(path)
              + "; post rows to /invocations or to /v2/models/"
              + openInference.name()
              + "/infer");
    }
    if (!parts.group(1).equals(openInference.name())) {
      return notFound(
          "there is no model "
              + Spelling.quote(parts.group(1))
              + "; this server has "
              + Spelling.quote(openInference.name()));
    }
    return switch (Objects.requireNonNullElse(parts.group(3), "")) {
      case "/infer" -> new Route("infer", null, parts.group(2));
      case "/ready" ->
          readiness(
              () -> {
                models.current().requireVersion(parts.group(2));
                return openInference.modelReady();
              });
      default ->
          new Route(
              "metadata",
              () -> openInference.modelMetadata(models.current().requireVersion(parts.group(2))));
    };
  }

  private Route readiness(Supplier<Body> page) {
    return new Route(
        HEALTH,
        () -> {
          if (responder.isDraining()) {
            throw Refusal.unavailable("the server is stopping");
          }
          return page.get();
        });
  }

  private static Route notFound(String message) {
    return new Route(
        OTHER,
        () -> {
          throw new Refusal(HttpStatus.NOT_FOUND_404, message);
        });
  }

  private static void requireMethod(Responder.Call call, boolean post) {
    String method = call.request().getMethod();
    boolean fits = post ? method.equals("POST") : method.equals("GET") || method.equals("HEAD");
    if (!fits && !call.endpoint().equals(OTHER)) {
      call.response().getHeaders().put(HttpHeader.ALLOW, post ? "POST" : "GET, HEAD");
      throw new Refusal(
          HttpStatus.METHOD_NOT_ALLOWED_405, "this path takes a " + (post ? "POST" : "GET"));
    }
  }

  private static void requirePlainBody(Request request) {
    String encoding = request.getHeaders().get(HttpHeader.CONTENT_ENCODING);
    if (encoding != null && !encoding.equalsIgnoreCase("identity")) {
      throw new Refusal(
          HttpStatus.UNSUPPORTED_MEDIA_TYPE_415,
          "send the body uncompressed, with no Content-Encoding");
    }
  }

  private static Body scrape(PrometheusRegistry registry) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    try {
      PrometheusTextFormatWriter.create().write(out, registry.scrape());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Body(
        PrometheusTextFormatWriter.CONTENT_TYPE, ByteBuffer.wrap(out.toByteArray()), -1);
  }
}
