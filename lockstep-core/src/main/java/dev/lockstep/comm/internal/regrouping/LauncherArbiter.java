package dev.lockstep.comm.internal.regrouping;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Mailbox;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Leaves the decisions to our launcher, which sees every process end and can end any. The two speak
 * through a {@link Mailbox}. The waits here end by the launcher's deadlines, or with the launcher.
 */
public final class LauncherArbiter implements Arbiter {
  private static final Duration PERIOD = Duration.ofMillis(10);

  private final Variables variables;
  private final Mailbox mailbox;
  private final boolean takesNewcomers;
  private int generation;
  private boolean hasTrained;

  public LauncherArbiter(Variables variables, boolean takesNewcomers) {
    this.variables = variables;
    this.takesNewcomers = takesNewcomers;
    mailbox = new Mailbox(variables.text(Mailbox.VARIABLE));
    generation = order().map(RankOrder::generation).orElse(0);
  }

  /**
   * For an ordinary group of a program whose ranks have regrouped before, so that their variables
   * no longer say where they stand. Empty for any other.
   */
  public static Optional<Placement> placeAfterRegrouping(Variables variables) {
    return Optional.of(variables)
        .filter(given -> given.has(Variables.MIN_PROCS) && given.has(Mailbox.VARIABLE))
        .map(given -> new LauncherArbiter(given, false))
        .filter(LauncherArbiter::isUnderWay)
        .map(arbiter -> arbiter.next(null));
  }

  @Override
  public boolean isUnderWay() {
    return generation > 0 || variables.has(Variables.NEWCOMER);
  }

  @Override
  public Placement next(@Nullable Failure cause) {
    post(RankStatus.Stage.WAITING, cause, "");
    Optional<RankOrder> order = order();
    for (; order.isEmpty() || order.get().generation() <= generation; order = order()) {
      Daemons.pause(PERIOD);
      if (Thread.currentThread().isInterrupted()) {
        throw new LockstepException("interrupted");
      }
    }
    RankOrder own = order.get();
    generation = own.generation();
    RendezvousPoint point =
        new RendezvousPoint.Relayed(
            "the launcher",
            variables.token().orElseThrow(),
            address -> post(RankStatus.Stage.IN_GROUP, null, address),
            this::address);
    String job = variables.text(Variables.JOB_ID) + "/" + generation;
    return new Placement("lockstep", own.rank(), own.size(), own.localSize(), point, job);
  }

  @Override
  public void training() {
    hasTrained = true;
    post(RankStatus.Stage.IN_GROUP, null, "");
  }

  @Override
  public boolean wantsChange() {
    return order().filter(RankOrder::ends).isPresent();
  }

  @Override
  public boolean reportsLosses() {
    return true;
  }

  @Override
  public void close() {
    post(RankStatus.Stage.AWAY, null, "");
  }

  private String address() {
    RankOrder order = order().orElseThrow();
    if (order.ends()) {
      throw new LockstepException("a rank was lost while the ranks were meeting");
    }
    return order.address();
  }

  private Optional<RankOrder> order() {
    byte[] bytes = Mailbox.read(mailbox.toRank());
    return bytes.length == 0
        ? Optional.empty()
        : Optional.of(
            Json.MAPPER.convertValue(Json.parse(new String(bytes, UTF_8)), RankOrder.class));
  }

  private void post(RankStatus.Stage stage, @Nullable Failure cause, String address) {
    RankStatus status =
        new RankStatus(stage, generation, hasTrained, takesNewcomers, cause, address);
    byte[] bytes = Json.MAPPER.valueToTree(status).toString().getBytes(UTF_8);
    Disk.writing(mailbox.fromRank(), () -> Mailbox.write(mailbox.fromRank(), bytes));
  }
}
