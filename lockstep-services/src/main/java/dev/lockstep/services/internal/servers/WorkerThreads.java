package dev.lockstep.services.internal.servers;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.strategy.internal.ReplicaThreads;
import dev.lockstep.train.internal.TrainerParts;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Runs a trainer's replicas until the job ends, and fails it if one is stuck. */
record WorkerThreads(
    TaskContext station,
    JobOutcome fate,
    Calls hub,
    ServerGroup servers,
    TrainerParts parts,
    Layout layout,
    @Nullable ChiefBuffers buffers) {
  static final Duration TICK = Duration.ofMillis(250);

  void run() {
    Map<ServerWorker, Thread> threads = new LinkedHashMap<>();
    for (int replica = 0; replica < layout.replicas(); replica++) {
      ServerWorker hand = new ServerWorker(this, new WorkQueue.Seat(station.rank(), replica));
      threads.put(hand, fate.start("replica-" + replica, hand::run));
    }
    Duration timeout = station.setup.cluster().stepTimeout();
    while (!fate.endsWithin(TICK)) {
      threads.forEach(
          (hand, thread) -> {
            if (hand.tick() > timeout.dividedBy(TICK)) {
              throw ReplicaThreads.stuck(
                  hand.place() + ": replica " + hand.seat.replica(), timeout, thread);
            }
          });
    }
    threads.values().forEach(fate::awaitEndOf);
  }
}
