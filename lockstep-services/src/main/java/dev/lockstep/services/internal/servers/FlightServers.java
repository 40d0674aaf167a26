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
import org.jspecify.annotations.Nullable;

/** Starts one process's role. */
public final class FlightServers implements Servers {
  @Override
  public void lead(
      Setup setup, CompletableFuture<String> encoders, Consumer<Function<Assignment, Fit>> body) {
    TaskContext station = new TaskContext(setup);
    WorkQueue board = new WorkQueue(encoders);
    try (TaskRegistry roll = new TaskRegistry(station, board);
        Endpoint endpoint = station.listen(new ChiefCalls(roll, board), () -> {});
        Chief chief = new Chief(station, roll, board)) {
      station.announce(endpoint.port());
      roll.run(() -> body.accept(chief::train));
    } finally {
      station.clear();
    }
  }

  @Override
  public void work(Setup setup, Function<String, Assignment> prepare) {
    TaskContext station = new TaskContext(setup);
    try (HeartbeatClient line = new HeartbeatClient(station, 0)) {
      line.run(
          () -> {
            Calls hub = line.fate.patient(line.chief, station.heartbeatPatience());
            Assignment assignment = prepare.apply(ChiefCalls.encoders(hub));
            Layout layout = station.layout(assignment.parts());
            List<Integer> ports =
                ChiefCalls.enrol(
                    hub,
                    station.rank(),
                    new TaskRegistry.Enrolment(layout.replicas(), assignment.facts()));
            setup.notes().accept(Notice.info("training with " + layout));
            try (ServerGroup servers = new ServerGroup(station, line.fate, ports)) {
              new WorkerThreads(station, line.fate, hub, servers, assignment.parts(), layout, null)
                  .run();
            }
          });
    }
  }

  @Override
  public void serve(Setup setup, Optimizer optimizer, @Nullable Function<String, Path> first) {
    CompletableFuture<Calls> hub = new CompletableFuture<>();
    TaskContext station = new TaskContext(setup);
    try (Server server =
            new Server(
                optimizer,
                first == null ? null : () -> first.apply(ChiefCalls.encoders(hub.join())));
        Endpoint endpoint = station.listen(server, () -> Libtorch.useThreads(station.cores(), 2));
        HeartbeatClient line = new HeartbeatClient(station, endpoint.port())) {
      hub.complete(line.fate.patient(line.chief, station.heartbeatPatience()));
      line.run(Libtorch::load);
    }
  }
}
