package dev.lockstep.spark.internal.ranks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Heartbeat;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/**
 * A task's connection to the driver's {@link RankConnections}. If the driver or Spark ends the
 * task, it fails the ranks' job and interrupts the task's thread.
 */
final class DriverConnection implements AutoCloseable {
  private final Link link;
  private final Token token;
  private final Thread task = Thread.currentThread();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private final CompletableFuture<StoppedException> ending = new CompletableFuture<>();
  private volatile String address = "";
  private boolean working = true;

  DriverConnection(
      DriverEndpoint.Address driver, TaskContext context, String host, Duration silence) {
    token = driver.key();
    link =
        driver.call(
            Link.message(RankConnections.RANK)
                .put(RankConnections.RANK, context.partitionId())
                .put("host", host)
                .put("executor", SparkEnv.get().executorId())
                .put("silence", silence.toMillis()));
    Daemons.start("driver", this::listen);
    Heartbeat.start("driver-beat", closed, () -> beat(context));
  }

  RendezvousPoint rendezvous() {
    return new RendezvousPoint.Relayed(
        "the driver",
        token,
        text -> link.send(Link.message(RankConnections.ADDRESS).put(RankConnections.ADDRESS, text)),
        () -> address);
  }

  /** Has an end that comes from outside fail this group, so that no collective goes on waiting. */
  @SuppressWarnings("FutureReturnValueIgnored") // Announcing does not fail.
  void guard(Group group) {
    ending.thenAccept(group.detector()::announce);
  }

  void tell(Notice notice) {
    link.send(RankConnections.messageOf(notice));
  }

  /** What follows from being ended is no cause, unless the ranks had agreed on it before. */
  void report(Throwable thrown, int rank, String who) {
    boolean consequence = ending.isDone() && Failure.behind(thrown).isEmpty();
    link.send(Link.message(Failure.of(consequence ? ending.join() : thrown, rank, who)));
  }

  @Override
  public void close() {
    synchronized (this) {
      working = false;
      boolean unused = Thread.interrupted();
    }
    link.send(Link.message(RankConnections.END));
    // Closing first, with a message unread, would have the system discard what was just sent.
    Daemons.endsWithin(closed, Duration.ofSeconds(5));
    closed.complete(true);
    link.close();
  }

  private void listen() {
    try {
      while (true) {
        JsonNode message = link.receive(Duration.ZERO);
        if (Link.typeOf(message).equals(RankConnections.ADDRESS)) {
          address = message.path(RankConnections.ADDRESS).asText();
        } else {
          end("the driver has ended the job");
        }
      }
    } catch (IOException e) {
      closed.complete(true);
      end("the driver has gone");
    }
  }

  private void beat(TaskContext context) {
    link.send(Link.message("beat"));
    if (context.isInterrupted()) {
      end("Spark has ended the task");
    }
  }

  private synchronized void end(String reason) {
    if (working && ending.complete(new StoppedException(reason))) {
      task.interrupt();
    }
  }
}
