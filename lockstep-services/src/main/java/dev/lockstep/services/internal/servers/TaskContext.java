package dev.lockstep.services.internal.servers;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.Layout;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.training.Servers;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.train.internal.TrainerParts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Where one task stands in its job: its token, its cores, and how it reaches the others. */
final class TaskContext {
  static final Duration RETRY = Duration.ofMillis(100);

  private static final String TOKEN_FILE = ".lockstep-token";

  final Servers.Setup setup;
  final Roles roles;
  private final Token token;

  /** Whether all tasks are on this host, and so use loopback alone. */
  private final boolean alone;

  TaskContext(Servers.Setup setup) {
    this.setup = setup;
    roles = setup.roles();
    alone = Roles.areHere(roles.tasks());
    token = setup.variables().token().orElseGet(() -> Token.shared(tokenFile()));
  }

  int rank() {
    return roles.rank();
  }

  String nameOf(int rank) {
    return roles.tasks().get(rank).toString();
  }

  boolean trains(int rank) {
    return roles.tasks().get(rank).trains();
  }

  /** Only asynchronous training outlives a task, and only a worker. */
  Membership.Peer peer(int rank) {
    boolean expendable = rank > 0 && trains(rank) && isAsynchronous();
    return Membership.Peer.unconnected(
        rank,
        nameOf(rank),
        setup.variables().heartbeatTimeout(),
        expendable ? Membership.Policy.DROP : Membership.Policy.FAIL_ALL);
  }

  boolean isAsynchronous() {
    return setup.cluster().strategy().equals(ClusterSection.ASYNCHRONOUS);
  }

  int cores() {
    return RankMain.cores(roles.neighbours());
  }

  Layout layout(TrainerParts<?> parts) {
    return parts.layout(cores(), roles.trainers().size(), isAsynchronous());
  }

  /** Longer than the chief takes to notice silence, so that its verdict comes first. */
  Duration heartbeatPatience() {
    return setup.variables().heartbeatTimeout().plusSeconds(3);
  }

  /**
   * Calls that are tried again while they get no answer, for so long or until the job ends. So each
   * must be safe to repeat.
   */
  static Calls patient(Caller caller, Duration patience, JobOutcome outcome) {
    return untilOver(caller.patient(patience, () -> !outcome.endsWithin(RETRY)), outcome);
  }

  static Calls untilOver(Calls calls, JobOutcome outcome) {
    return (name, body) -> {
      outcome.throwIfOver();
      return calls.call(name, body);
    };
  }

  Endpoint listen(Calls calls, Runnable prepare) {
    RendezvousPoint.At own = roles.own().address();
    // A platform's name for a task may be that of a proxy, and no address of this host.
    return new Endpoint(
        alone ? Endpoint.LOOPBACK : Endpoint.EVERYWHERE,
        own == null ? 0 : own.port(),
        token,
        Actions.of(calls),
        prepare);
  }

  Caller connect(Roles.Task task, int port, Duration deadline) {
    RendezvousPoint.At listed = task.address();
    return new Caller(
        task.toString(),
        listed == null || alone ? new RendezvousPoint.At(Endpoint.LOOPBACK, port) : listed,
        token,
        deadline);
  }

  /** For the chief: leaves its port where tasks that have no address for it will look. */
  void announce(int port) {
    if (roles.own().address() == null) {
      Disk.publish(portFile(), draft -> Files.writeString(draft, Integer.toString(port)));
    }
  }

  /** Waits until the chief's port is known. */
  Caller connectToChief() {
    Roles.Task chief = roles.tasks().get(0);
    RendezvousPoint.At listed = chief.address();
    Duration timeout = setup.variables().startTimeout();
    for (long start = RunningTime.now(); !RunningTime.hasPassed(timeout, start); ) {
      try {
        int port = listed != null ? listed.port() : Integer.parseInt(Files.readString(portFile()));
        return connect(chief, port, setup.variables().heartbeatTimeout());
      } catch (IOException absent) {
        Daemons.pause(RETRY);
      }
    }
    throw new LockstepException(chief + " has not started within " + Durations.spell(timeout));
  }

  /** For the chief, at the end. */
  void clear() {
    if (!setup.variables().has(Token.VARIABLE)) {
      Disk.deleteFolder(tokenFile());
    }
  }

  private Path portFile() {
    return Path.of(
        setup.variables().text(Variables.MEETING_FILE)
            + "-"
            + setup.variables().text(Variables.JOB_ID));
  }

  private Path tokenFile() {
    Path folder = setup.folder();
    if (folder == null) {
      throw new BadInputException(
          "parameter servers need a token. Set "
              + Token.VARIABLE
              + " to a file that has the same secret on every host, or give an --out that they share.");
    }
    Disk.createFolder(folder);
    return folder.resolve(TOKEN_FILE);
  }
}
