package dev.lockstep.services.internal.servers;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.train.internal.TrainerParts;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the workers of one process share. {@code buffers} is null except in the chief's. */
record WorkerThreads(
    TaskContext context,
    JobOutcome outcome,
    Calls chief,
    ServerGroup servers,
    TrainerParts<?> parts,
    Layout layout,
    @Nullable ChiefBuffers buffers) {
  /** Runs a worker for each replica until the job ends. */
  void run() {
    IntStream.range(0, layout.replicas())
        .mapToObj(
            replica -> outcome.start("replica-" + replica, new ServerWorker(this, replica)::run))
        .toList()
        .forEach(outcome::awaitEndOf);
  }
}
