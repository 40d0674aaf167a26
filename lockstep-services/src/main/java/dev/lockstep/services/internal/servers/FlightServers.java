package dev.lockstep.services.internal.servers;

import dev.lockstep.cluster.Layout;
import dev.lockstep.jobs.internal.Servers;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.tensor.internal.Libtorch;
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
    Station station = new Station(setup);
    Board board = new Board(encoders);
    try (Roll roll = new Roll(station, board);
        Endpoint endpoint = station.listen(new Hub(roll, board), () -> {});
        Chief chief = new Chief(station, roll, board)) {
      station.announce(endpoint.port());
      roll.run(() -> body.accept(chief::train));
    } finally {
      station.clear();
    }
  }

  @Override
  public void work(Setup setup, Function<String, Assignment> prepare) {
    Station station = new Station(setup);
    try (Line line = new Line(station, 0)) {
      line.run(
          () -> {
            Calls hub = line.fate.patient(line.chief, station.heartbeatPatience());
            Assignment assignment = prepare.apply(Hub.encoders(hub));
            Layout layout = station.layout(assignment.parts());
            List<Integer> ports =
                Hub.enrol(
                    hub, station.rank(), new Roll.Enrolment(layout.replicas(), assignment.facts()));
            setup.notes().accept("training with " + layout);
            try (ServerGroup servers = new ServerGroup(station, line.fate, ports)) {
              new Hands(station, line.fate, hub, servers, assignment.parts(), layout, null).run();
            }
          });
    }
  }

  @Override
  public void serve(Setup setup, Optimizer optimizer, @Nullable Function<String, Path> first) {
    CompletableFuture<Calls> hub = new CompletableFuture<>();
    Station station = new Station(setup);
    try (Server server =
            new Server(
                optimizer, first == null ? null : () -> first.apply(Hub.encoders(hub.join())));
        Endpoint endpoint = station.listen(server, () -> Libtorch.useThreads(station.cores(), 2));
        Line line = new Line(station, endpoint.port())) {
      hub.complete(line.fate.patient(line.chief, station.heartbeatPatience()));
      line.run(Libtorch::load);
    }
  }
}
