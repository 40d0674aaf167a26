package dev.lockstep.services.internal.servers;

import dev.lockstep.cluster.Layout;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.training.Servers;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.Fit;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Starts one process's role. */
public final class FlightServers implements Servers {
  @Override
  public void lead(
      Setup setup, CompletableFuture<String> encoders, Consumer<Function<Assignment, Fit>> body) {
    TaskContext context = new TaskContext(setup);
    WorkQueue queue = new WorkQueue(encoders);
    HeartbeatServer heartbeats = new HeartbeatServer(context, queue::release);
    ChiefCalls calls = new ChiefCalls(heartbeats, new TaskRegistry(context, heartbeats), queue);
    try (heartbeats;
        Endpoint endpoint = context.listen(calls, () -> {});
        Chief chief = new Chief(context, calls)) {
      context.announce(endpoint.port());
      heartbeats.run(() -> body.accept(chief::train));
    } finally {
      context.clear();
    }
  }

  @Override
  public void work(Setup setup, Function<String, Assignment> prepare) {
    TaskContext context = new TaskContext(setup);
    try (HeartbeatClient heartbeat = new HeartbeatClient(context)) {
      heartbeat.run(() -> enrolAndWork(context, heartbeat, prepare));
    }
  }

  @Override
  public void serve(
      Setup setup, Function<String, Optimizer> optimizer, @Nullable Function<String, Path> first) {
    CompletableFuture<Calls> toChief = new CompletableFuture<>();
    TaskContext context = new TaskContext(setup);
    Supplier<String> encoders = () -> ChiefCalls.encoders(toChief.join());
    try (Server server =
            new Server(
                () -> optimizer.apply(encoders.get()),
                first == null ? null : () -> first.apply(encoders.get()));
        Endpoint endpoint = context.listen(server, () -> Libtorch.useThreads(context.cores(), 2));
        HeartbeatClient heartbeat = new HeartbeatClient(context)) {
      toChief.complete(heartbeat.chief());
      heartbeat.run(
          () -> {
            ChiefCalls.enrolServer(heartbeat.chief(), context.rank(), endpoint.port());
            Libtorch.load();
          });
    }
  }

  private static void enrolAndWork(
      TaskContext context, HeartbeatClient heartbeat, Function<String, Assignment> prepare) {
    Calls chief = heartbeat.chief();
    Assignment given = prepare.apply(ChiefCalls.encoders(chief));
    Layout layout = context.layout(given.parts());
    TaskRegistry.Enrolment own = new TaskRegistry.Enrolment(layout.replicas(), given.settings());
    List<Integer> ports = ChiefCalls.enrol(chief, context.rank(), own);
    context.setup.notes().accept(Notice.info("training with " + layout));
    try (ServerGroup servers = new ServerGroup(context, heartbeat.outcome, ports)) {
      new WorkerThreads(context, heartbeat.outcome, chief, servers, given.parts(), layout, null)
          .run();
    }
  }
}
