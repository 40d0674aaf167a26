package dev.lockstep.spark.internal.ranks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.comm.internal.Link;
import dev.lockstep.internal.Daemons;
import java.io.IOException;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkContext;
import org.slf4j.LoggerFactory;

/**
 * Where tasks reach the driver while they run, which Spark itself has no way for. It takes JSON
 * from those that know its token, on the address that the driver has bound.
 */
public final class Desk implements AutoCloseable {
  private static final Duration GREETING = Duration.ofSeconds(10);
  private static final Duration CONNECTING = Duration.ofSeconds(30);

  /** Handles one connection on a thread of its own. The link is closed afterwards. */
  public interface Service {
    void serve(Link link, JsonNode request) throws IOException;
  }

  /** It travels in a task's closure, and never in a command line or a log. */
  public record Address(String host, int port, String token) implements Serializable {
    /** Connects, and sends the first message. */
    public Link call(ObjectNode request) {
      Socket socket = new Socket(java.net.Proxy.NO_PROXY);
      try {
        try {
          socket.connect(new InetSocketAddress(host, port), (int) CONNECTING.toMillis());
          Link link = new Link(socket);
          link.send(request.put("token", token));
          return link;
        } catch (IOException e) {
          socket.close();
          throw e;
        }
      } catch (IOException e) {
        throw new LockstepException(
            "cannot reach "
                + this
                + ": "
                + e.getMessage()
                + ". Executors must be able to connect to any port of spark.driver.host.",
            e);
      }
    }

    @Override
    public String toString() {
      return "the driver at " + host + " port " + port;
    }
  }

  private final ServerSocket server;
  private final Address address;
  private final Set<Link> links = ConcurrentHashMap.newKeySet();

  public Desk(SparkContext spark, Service service) {
    String host = spark.getConf().get("spark.driver.host");
    try {
      InetAddress bound =
          spark.isLocal()
              ? InetAddress.getLoopbackAddress()
              : InetAddress.getByName(spark.getConf().get("spark.driver.bindAddress", host));
      server = new ServerSocket(0, Placement.MOST_RANKS, bound);
      address =
          new Address(
              spark.isLocal() ? bound.getHostAddress() : host,
              server.getLocalPort(),
              UUID.randomUUID().toString());
    } catch (IOException e) {
      throw new LockstepException("the driver cannot listen at " + host + ": " + e.getMessage(), e);
    }
    Daemons.start("desk", () -> accept(service));
  }

  public Address address() {
    return address;
  }

  /** Also closes every link. */
  @Override
  public void close() {
    try {
      server.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(Desk.class).debug("cannot close {}", server, e);
    }
    links.forEach(Link::close);
  }

  private void accept(Service service) {
    try {
      while (true) {
        Link link = new Link(server.accept());
        links.add(link);
        Daemons.start("caller", () -> greet(link, service));
      }
    } catch (IOException closed) {
      links.forEach(Link::close);
    }
  }

  private void greet(Link link, Service service) {
    try (link) {
      JsonNode request = link.receive(GREETING);
      if (request != null
          && MessageDigest.isEqual(
              request.path("token").asText().getBytes(StandardCharsets.UTF_8),
              address.token().getBytes(StandardCharsets.UTF_8))) {
        service.serve(link, request);
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(Desk.class).debug("a caller has gone", e);
    } finally {
      links.remove(link);
    }
  }
}
