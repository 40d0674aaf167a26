package dev.lockstep.comm.internal.membership;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.LoggerFactory;

/**
 * Takes a listening socket's connections, and passes on those that prove a token. Strangers can
 * hold only so many threads, for so long, and cannot keep a later caller out.
 */
public final class Acceptor implements AutoCloseable {
  private static final int MOST_UNPROVED = 256;
  private static final Duration RETRY = Duration.ofMillis(50);

  private final ServerSocket server;
  private final Function<Link, List<Token>> tokens;
  private final Consumer<Link> serve;
  private final AtomicBoolean refused = new AtomicBoolean();

  /** The oldest first. */
  private final Set<Link> unproved = new LinkedHashSet<>();

  /**
   * @param tokens those of which a caller must have one
   * @param serve takes over a link, on that link's own thread
   */
  public Acceptor(ServerSocket server, Function<Link, List<Token>> tokens, Consumer<Link> serve) {
    this.server = server;
    this.tokens = tokens;
    this.serve = serve;
    Daemons.start("accept", this::accept);
  }

  /** Whether some Lockstep process has called with another token. */
  public boolean hasRefused() {
    return refused.get();
  }

  /** Links that have been passed on stay open. */
  @Override
  public synchronized void close() {
    try {
      server.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(Acceptor.class).debug("cannot close {}", server, e);
    }
    unproved.forEach(Link::close);
    unproved.clear();
  }

  private void accept() {
    while (!server.isClosed()) {
      try {
        admit(new Link(server.accept()));
      } catch (IOException e) {
        // Unless it is closed, descriptors have run out or the caller has gone already.
        Daemons.pause(RETRY);
      }
    }
  }

  private synchronized void admit(Link link) {
    if (server.isClosed()) {
      link.close();
      return;
    }
    if (unproved.size() == MOST_UNPROVED) {
      Link oldest = unproved.iterator().next();
      unproved.remove(oldest);
      oldest.close();
    }
    unproved.add(link);
    Daemons.start("caller", () -> greet(link));
  }

  private void greet(Link link) {
    try {
      link.accept(tokens.apply(link));
      if (release(link)) {
        serve.accept(link);
      }
    } catch (IOException e) {
      refused.compareAndSet(false, e instanceof Handshake.Refused);
      release(link);
      link.close();
    }
  }

  /** False if it has been closed meanwhile. */
  private synchronized boolean release(Link link) {
    return unproved.remove(link);
  }
}
