package dev.lockstep.serving.internal.http;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.serving.internal.batching.Batcher;
import dev.lockstep.serving.internal.batching.ModelMetrics;
import dev.lockstep.serving.internal.batching.ModelWatcher;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Answers HTTP with a run folder's latest model, from its construction until it is closed. */
public final class PredictionServer implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(200);

  /** Longer than load balancers keep an idle connection, so that they are the ones to close it. */
  private static final Duration IDLE = Duration.ofSeconds(75);

  private static final Duration DRAIN = Duration.ofSeconds(25);

  /** For a request that is on its way over a connection that was idle. */
  private static final Duration LAST_REQUEST = Duration.ofMillis(200);

  private final Server jetty;
  private final ServerConnector connector;
  private final ModelWatcher models;
  private final Batcher batcher;
  private final Responder responder;
  private final Exchanges exchanges;
  private final Consumer<Notice> notes;

  public PredictionServer(ServerSettings settings, Consumer<Notice> notes) {
    this.notes = notes;
    ServerLimits limits = settings.limits();
    PrometheusRegistry registry = new PrometheusRegistry();
    ModelMetrics metrics = new ModelMetrics(registry);
    OpenConnections connections = new OpenConnections(limits.connections());
    int selectors = (settings.threads() + 1) / 2;
    jetty = new Server(threadPool(selectors + 8 + 2 * settings.threads()));
    // Before the model, so that a port in use is reported at once.
    connector = listen(settings.address(), selectors, limits.connections());
    try {
      models =
          new ModelWatcher(
              settings.folder(), settings.trusted(), settings.threads(), metrics, notes);
    } catch (RuntimeException e) {
      connector.close();
      throw e;
    }
    batcher = new Batcher(metrics, limits.deadline());
    responder = new Responder(registry, notes);
    exchanges = new Exchanges(limits, models, batcher, responder, connections);
    exchanges.registerGauges(registry);
    Routes routes = new Routes(settings, models, exchanges, responder, registry);
    connector.addEventListener(connections);
    jetty.addConnector(connector);
    jetty.setHandler(routes);
    jetty.setErrorHandler(routes::handleError);
    batcher.start(settings.threads());
    models.start(POLL);
    LifeCycle.start(jetty);
  }

  public int port() {
    return connector.getLocalPort();
  }

  public String modelVersion() {
    return models.current().version;
  }

  /** Fails the checks of readiness from now on, and still answers all else. */
  public void beginDraining() {
    responder.drain();
  }

  /** Takes no more connections, and ends once the requests that have begun are answered. */
  @Override
  public void close() {
    beginDraining();
    connector.setShutdownIdleTimeout(DRAIN.toMillis());
    Daemons.endsWithin(connector.shutdown(), LAST_REQUEST);
    long start = System.nanoTime();
    while (!exchanges.isIdle()) {
      if (System.nanoTime() - start > DRAIN.toNanos()) {
        notes.accept(
            Notice.warning(
                "gave up on the requests that were unfinished after " + DRAIN.toSeconds() + " s"));
        break;
      }
      Daemons.pause(Duration.ofMillis(10));
    }
    batcher.close();
    LifeCycle.stop(jetty);
    models.close();
  }

  private static QueuedThreadPool threadPool(int threads) {
    QueuedThreadPool pool = new QueuedThreadPool(threads, 2);
    pool.setName("lockstep-http");
    pool.setDaemon(true);
    return pool;
  }

  private ServerConnector listen(InetSocketAddress address, int selectors, int backlog) {
    HttpConfiguration http = new HttpConfiguration();
    http.setSendServerVersion(false);
    // It takes memory for each connection, and matches a token whatever its case.
    http.setHeaderCacheSize(0);
    ServerConnector opened =
        new ServerConnector(jetty, 1, selectors, new HttpConnectionFactory(http));
    opened.setHost(address.getAddress().getHostAddress());
    opened.setPort(address.getPort());
    opened.setAcceptQueueSize(backlog);
    opened.setIdleTimeout(IDLE.toMillis());
    try {
      opened.open();
    } catch (IOException e) {
      throw new BadInputException(
          "cannot listen on port %s of %s: %s. Choose another with --port or --host."
              .formatted(
                  address.getPort(),
                  address.getHostString(),
                  ExceptionUtils.getRootCause(e).getMessage()),
          e);
    }
    return opened;
  }
}
