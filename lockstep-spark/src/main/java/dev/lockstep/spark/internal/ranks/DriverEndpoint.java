package dev.lockstep.spark.internal.ranks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.comm.internal.membership.Acceptor;
import dev.lockstep.comm.internal.membership.Handshake;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.io.Serializable;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkContext;
import org.slf4j.LoggerFactory;

/**
 * Where tasks reach the driver while they run, which Spark itself has no way for. It takes JSON
 * from those that prove its token, on the address that the driver has bound.
 */
public final class DriverEndpoint implements AutoCloseable {
  private static final Duration GREETING = Duration.ofSeconds(10);
  private static final Duration CONNECTING = Duration.ofSeconds(30);
  private static final int ATTEMPTS = 10;

  /** Handles one connection on a thread of its own. The link is closed afterwards. */
  public interface Service {
    void serve(Link link, JsonNode request) throws IOException;

    /** This service, but for the requests of one type. */
    default Service besides(String type, Service other) {
      return (link, request) ->
          (Link.typeOf(request).equals(type) ? other : this).serve(link, request);
    }
  }

  /** It travels in a task's closure, and never in a command line or a log. */
  public record Address(String host, int port, String token) implements Serializable {
    /** Connects, and sends the first message. */
    public Link call(ObjectNode request) {
      try {
        Link link = open();
        link.send(request);
        return link;
      } catch (IOException e) {
        String advice = ". Executors must be able to connect to any port of spark.driver.host.";
        throw new LockstepException("cannot reach " + this + ": " + e.getMessage() + advice, e);
      }
    }

    Token key() {
      return Token.of(token, toString());
    }

    /** A driver that many call at once drops those that are slowest to prove themselves. */
    private Link open() throws IOException {
      for (int attempt = 1; ; attempt++) {
        try {
          return Link.open(new InetSocketAddress(host, port), CONNECTING, link -> List.of(key()));
        } catch (IOException e) {
          if (attempt == ATTEMPTS
              || e instanceof Handshake.Refused
              || e instanceof ConnectException
              || e instanceof SocketTimeoutException) {
            throw e;
          }
        }
      }
    }

    @Override
    public String toString() {
      return "the driver at " + host + " port " + port;
    }
  }

  private final ServerSocket server;
  private final Acceptor acceptor;
  private final Address address;
  private final Set<Link> links = ConcurrentHashMap.newKeySet();

  public DriverEndpoint(SparkContext spark, Service service) {
    String host = spark.getConf().get("spark.driver.host");
    try {
      InetAddress bound =
          spark.isLocal()
              ? InetAddress.getLoopbackAddress()
              : InetAddress.getByName(spark.getConf().get("spark.driver.bindAddress", host));
      server = new ServerSocket(0, Placement.MOST_RANKS, bound);
      String reached = spark.isLocal() ? bound.getHostAddress() : host;
      address = new Address(reached, server.getLocalPort(), Token.random().secret());
    } catch (IOException e) {
      throw new LockstepException("the driver cannot listen at " + host + ": " + e.getMessage(), e);
    }
    acceptor = new Acceptor(server, link -> List.of(address.key()), link -> greet(link, service));
  }

  public Address address() {
    return address;
  }

  /** Also closes every link. */
  @Override
  public void close() {
    acceptor.close();
    links.forEach(Link::close);
  }

  private void greet(Link link, Service service) {
    links.add(link);
    try (link) {
      if (!server.isClosed()) {
        service.serve(link, link.receive(GREETING));
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(DriverEndpoint.class).debug("a caller has gone", e);
    } finally {
      links.remove(link);
    }
  }
}
