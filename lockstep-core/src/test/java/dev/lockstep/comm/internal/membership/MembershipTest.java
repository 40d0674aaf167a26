package dev.lockstep.comm.internal.membership;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.StoppedException;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class MembershipTest implements Membership.Listener {
  private static final Duration PATIENCE = Duration.ofSeconds(8);
  private static final Duration START = Duration.ofSeconds(60);
  private static final Membership.Peer RANK = Membership.Peer.connected(1, "rank 1", PATIENCE);
  private static final Membership.Peer SERVER =
      Membership.Peer.unconnected(2, "ps 0", PATIENCE, Membership.Policy.FAIL_ALL);
  private static final Membership.Peer WORKER =
      Membership.Peer.unconnected(3, "worker 0", PATIENCE, Membership.Policy.DROP);

  private final List<String> news = new ArrayList<>();
  private long nanos;
  private final Membership membership = new Membership(this, () -> nanos);

  @Override
  public void failed(Failure failure) {
    news.add(failure.kind() + " " + failure.rank() + ": " + failure.message());
  }

  @Override
  public void dropped(Membership.Peer peer, Failure why) {
    news.add("dropped: " + why.message());
  }

  @Override
  public void returned(Membership.Peer peer) {
    news.add("returned: " + peer.name());
  }

  private void pass(long seconds) {
    nanos += Duration.ofSeconds(seconds).toNanos();
    membership.check();
  }

  @Test
  void silenceCountsFromTheLastWordAndIsReportedOnce() {
    membership.admit(RANK);
    membership.admit(SERVER);
    pass(8);
    membership.heard(RANK);
    assertThat(news).isEmpty();
    pass(1);
    assertThat(membership.view().peers()).containsExactly(RANK);
    pass(8);
    pass(100);
    membership.disconnected(RANK, "has hung up");
    assertThat(news)
        .containsExactly(
            "DIED 2: ps 0 has sent nothing for 8 s: it is dead, frozen or cut off.",
            "SILENT 1: rank 1 has sent nothing for 8 s: it is frozen or cut off.");
  }

  @Test
  void aClosedConnectionIsALossUnlessThePeerHadLeft() {
    membership.admit(RANK);
    membership.admit(SERVER);
    membership.remove(SERVER);
    membership.heard(SERVER);
    membership.disconnected(SERVER, "has hung up");
    membership.disconnected(RANK, "has hung up");
    pass(100);
    assertThat(news).containsExactly("DIED 1: rank 1 has hung up.");
  }

  @Test
  void aPeerThatNeverComesFailsTheJobWhateverItsPolicy() {
    membership.expect(WORKER, START);
    pass(60);
    assertThat(membership.view().peers()).containsExactly(WORKER);
    pass(1);
    assertThat(news)
        .containsExactly("DIED 3: worker 0 has not come within " + Durations.spell(START) + ".");
  }

  @Test
  void aDroppedPeerMayReturnAndEachChangeStartsAGeneration() {
    membership.admit(WORKER);
    Membership.View first = membership.view();
    membership.heard(WORKER);
    assertThat(membership.view()).isEqualTo(first);
    pass(9);
    assertThat(membership.view()).isEqualTo(new Membership.View(first.generation() + 1, List.of()));
    membership.heard(WORKER);
    assertThat(membership.view())
        .isEqualTo(new Membership.View(first.generation() + 2, List.of(WORKER)));
    assertThat(news)
        .containsExactly(
            "dropped: worker 0 has sent nothing for 8 s: it is dead, frozen or cut off.",
            "returned: worker 0");
  }

  @Test
  void aNewIncarnationIsTheLossOfTheOldOne() {
    for (Membership.Peer peer : List.of(WORKER, SERVER)) {
      membership.expect(peer, START);
      List.of("first", "first", "second", "second").forEach(each -> membership.heard(peer, each));
    }
    assertThat(news)
        .containsExactly(
            "dropped: worker 0 has been started again.",
            "returned: worker 0",
            "DIED 2: ps 0 has been started again, so all tasks must be.");
  }

  @Test
  void aStopTravelsInPartsSoThatTheLauncherCanGiveItsOwnReason() {
    Failure sent =
        Failure.of(new Suspension("step", 7, "SIGTERM", "step-7").toException(), 0, "rank 0");
    Suspension arrived =
        requireNonNull(Failure.fromJson(Json.parse(sent.toJson().toString())).suspension());
    assertThat(arrived.mayFollowTermination()).isTrue();
    assertThat(arrived.by("the deadline").mayFollowTermination()).isFalse();
    assertThat(arrived.by("a change of hosts").toException())
        .isInstanceOf(StoppedException.class)
        .hasMessage("stopped after step 7 by a change of hosts; the checkpoint is step-7");
  }
}
