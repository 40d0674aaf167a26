package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.services.internal.rpc.Listening;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.LoggerFactory;

/**
 * One rank's means of receiving steps: its endpoint, and its reports to rank 0, which bring back
 * the end of the stream.
 */
final class StepReceiver implements AutoCloseable {
  private static final Duration PERIOD = Duration.ofMillis(100);

  final Token token;
  final RendezvousPoint.At first;
  private final Endpoint endpoint;
  private final Caller caller;
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

  /** All ranks call it. {@code held} is for the validation's simulations. */
  StepReceiver(Study study, Group ranks, Samples buffer, Samples held, StudyListener listener) {
    token = ranks.newToken("the token");
    Routing routing = new Routing(study.wholeSimulations(), ranks.size());
    Ingest ingest =
        new Ingest(study.space(), routing, ranks.rank(), id -> id < 0 ? held : buffer, listener);
    boolean remoteSolvers = study.solver().scheduler() != SolverSection.Scheduler.LOCAL;
    Listening listening =
        remoteSolvers && ranks.localSize() == ranks.size()
            ? Listening.forAnyHost(ranks.session().variables())
            : Listening.among(ranks);
    endpoint = new Endpoint(listening.bound(), 0, token, ingest, () -> {});
    byte[] own = listening.at(endpoint.port()).get(0).toString().getBytes(UTF_8);
    List<RendezvousPoint.At> addresses =
        ranks.gather("the ingest's addresses", own).stream()
            .map(bytes -> RendezvousPoint.At.parse(new String(bytes, UTF_8)))
            .toList();
    ingest.greetWith(addresses, study.sections().cluster().stepTimeout());
    first = addresses.get(0);
    caller = new Caller("rank 0", first, token, Duration.ofMinutes(1));
    Calls leader = ranks.rank() == 0 ? listener : caller;
    Daemons.start("activity", () -> report(leader, ranks.rank(), buffer, ingest));
  }

  private void report(Calls leader, int rank, Samples buffer, Ingest ingest) {
    while (!Daemons.endsWithin(closed, PERIOD)) {
      Packet activity = new Packet().put(rank).put(buffer.level().size()).put(ingest.takeActive());
      try {
        if (leader.call(StudyListener.ACTIVITY, activity).flag()) {
          buffer.end();
        }
      } catch (LockstepException e) {
        LoggerFactory.getLogger(StepReceiver.class)
            .debug("the ranks' own heartbeats will tell if rank 0 is lost", e);
      }
    }
  }

  @Override
  public void close() {
    closed.complete(true);
    caller.close();
    endpoint.close();
  }
}
