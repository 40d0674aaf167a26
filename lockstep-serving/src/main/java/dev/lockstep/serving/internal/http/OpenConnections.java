package dev.lockstep.serving.internal.http;

import java.util.LinkedHashSet;
import java.util.Set;
import org.eclipse.jetty.io.Connection;

/**
 * Keeps the connections within their limit, by closing the one that has kept the server waiting
 * longest. To refuse the new one instead would let silent clients lock all others out.
 */
final class OpenConnections implements Connection.Listener {
  private final int limit;

  /** Those whose client is to send or read next, from the longest wait on. */
  private final Set<Connection> waiting = new LinkedHashSet<>();

  private int open;

  OpenConnections(int limit) {
    this.limit = limit;
  }

  @Override
  public void onOpened(Connection connection) {
    Connection oldest = null;
    synchronized (this) {
      waiting.add(connection);
      if (++open > limit) {
        oldest = waiting.iterator().next();
        waiting.remove(oldest);
      }
    }
    if (oldest != null) {
      oldest.getEndPoint().close();
    }
  }

  @Override
  public synchronized void onClosed(Connection connection) {
    open--;
    waiting.remove(connection);
  }

  /** It is the server's turn, and until {@link #awaitClient} the connection stays open. */
  synchronized void keep(Connection connection) {
    waiting.remove(connection);
  }

  synchronized void awaitClient(Connection connection) {
    waiting.remove(connection);
    if (connection.getEndPoint().isOpen()) {
      waiting.add(connection);
    }
  }

  synchronized int count() {
    return open;
  }
}
