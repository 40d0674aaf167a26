package dev.lockstep.comm.internal.regrouping;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * For ranks that another launcher has started: each listens for the others, and they hold an {@link
 * Election}. Rank 0 leaves their addresses in the run folder, where a newcomer finds them.
 */
public final class MajorityArbiter implements Arbiter {
  private static final String FILE = ".lockstep-ranks";

  /** A process whose groups keep failing to meet gives up. */
  private static final int MOST_MEETINGS = 5;

  private static final String TURNED_AWAY =
      " If it has missed a meeting of theirs, they answer it no more: start it again.";

  /** What the file holds. Only its owner can read it. */
  private record Posting(String secret, Roster roster) {}

  private final Variables variables;
  private final String job;
  private final @Nullable Path file;
  private final VotingRecord votes = new VotingRecord();

  private Roster.Voter own = new Roster.Voter(UUID.randomUUID().toString(), "", 0);
  private String secret = "";
  private @Nullable VoterPort port;
  private @Nullable Failure firstCause;
  private int meetings;
  private boolean hasLeftOutSilentRank;
  private volatile @Nullable Roster proposed;
  private volatile String address = "";
  private volatile boolean isWaiting;

  /**
   * @param folder the run folder, or null if no newcomer can join
   * @param job what a newcomer must have in common with the ranks
   */
  public MajorityArbiter(Variables variables, @Nullable Path folder, String job) {
    this.variables = variables;
    this.job = job;
    file = folder == null ? null : folder.resolve(FILE);
  }

  @Override
  public boolean isUnderWay() {
    Posting posting = posting().orElse(null);
    if (posting == null) {
      return false;
    }
    Token token = tokenOf(posting.secret());
    List<CompletableFuture<Optional<VoterPort.Answer>>> calls =
        posting.roster().voters().stream()
            .map(peer -> Daemons.supply("contact", () -> ask(peer, token)))
            .toList();
    Daemons.endsWithin(
        CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new)), VoterPort.PATIENCE);
    calls.forEach(
        call ->
            call.getNow(Optional.empty()).ifPresent(answer -> votes.noteFormed(answer.formed())));
    boolean answered = !votes.formed().voters().isEmpty();
    secret = answered ? posting.secret() : "";
    return answered;
  }

  @Override
  public Placement next(@Nullable Failure cause) {
    proposed = null;
    isWaiting = true;
    firstCause = firstCause != null ? firstCause : cause;
    List<String> last = votes.latest().ids();
    if (cause != null && !cause.isLoss() && port != null) {
      // Newcomers with which a meeting has failed would spoil the next one too.
      last.stream().filter(id -> votes.formed().rankOf(id) < 0).forEach(port::turnAway);
    }
    boolean blames = cause != null && cause.isLoss() && cause.rank() < last.size();
    Election election =
        new Election(
            votes,
            own,
            tokenOf(secret),
            this::followers,
            variables.count(Variables.MIN_PROCS, 1),
            blames ? last.get(requireNonNull(cause).rank()) : "");
    if (++meetings > MOST_MEETINGS) {
      throw refusal("The ranks could not meet again: " + (cause == null ? "" : cause.message()));
    }
    Roster group =
        election.hold(variables.startTimeout()).orElseThrow(() -> refusal(election.obstacle()));
    hasLeftOutSilentRank |= election.leavesOutSilentPeer(group);
    int rank = group.rankOf(own.id());
    address = "";
    proposed = rank == 0 ? group : null;
    isWaiting = false;
    Optional.ofNullable(port).ifPresent(VoterPort::forgetFollowers);
    boolean onOneHost =
        Addresses.resolve(group.voters().get(0).address()).get(0).isLoopbackAddress();
    RendezvousPoint point =
        new RendezvousPoint.Relayed(
            "rank 0",
            tokenOf(secret),
            text -> address = text,
            () -> rank == 0 ? "" : addressOf(group));
    int size = group.voters().size();
    return new Placement(
        "a majority", rank, size, onOneHost ? size : 0, point, "/" + group.generation());
  }

  @Override
  public void formed(Member member, Token shared, Function<byte[], List<byte[]>> gather) {
    if (port == null) {
      secret = secret.isEmpty() ? shared.secret() : secret;
      port =
          new VoterPort(
              member.address(),
              tokenOf(secret),
              () -> new VoterPort.Answer(votes.formed(), proposed, address, isWaiting));
      own = new Roster.Voter(own.id(), member.address(), port.port());
    }
    List<Roster.Voter> all =
        Packet.readers(
                gather.apply(new Packet().put(own.id()).put(own.address()).put(own.port()).bytes()))
            .stream()
            .map(in -> new Roster.Voter(in.text(), in.text(), (int) in.whole()))
            .toList();
    votes.noteFormed(new Roster(Math.max(0, votes.generation()), all));
    port.forgetFollowers();
    port.admit(votes.formed());
    proposed = null;
    firstCause = null;
    meetings = 0;
  }

  @Override
  public void training() {
    if (file != null && votes.formed().rankOf(own.id()) == 0) {
      Token.publish(file, Json.MAPPER.valueToTree(new Posting(secret, votes.formed())).toString());
    }
  }

  @Override
  public boolean wantsChange() {
    return followers().stream().anyMatch(each -> votes.formed().rankOf(each.caller().id()) < 0);
  }

  @Override
  public boolean hasLeftOutSilentRank() {
    return hasLeftOutSilentRank;
  }

  @Override
  public boolean reportsLosses() {
    return false;
  }

  @Override
  public void close() {
    Optional.ofNullable(port).ifPresent(VoterPort::close);
    // A rank 0 that the others have gone on without leaves their posting alone.
    Roster last = votes.formed();
    if (last.rankOf(own.id()) == 0
        && posting()
            .filter(
                posting ->
                    posting.secret().equals(secret)
                        && posting.roster().generation() <= last.generation())
            .isPresent()) {
      Disk.deleteFolder(requireNonNull(file));
    }
  }

  private List<VoterPort.Question> followers() {
    return port == null ? List.of() : port.followers();
  }

  /** Where rank 0 has this group meet, or empty until it listens. Throws if it has given up. */
  private String addressOf(Roster group) {
    try {
      VoterPort.Answer answer = VoterPort.ask(group.voters().get(0), tokenOf(secret), question());
      if (!group.equals(answer.proposed())) {
        throw new LockstepException("rank 0 has called off the meeting");
      }
      return answer.address();
    } catch (IOException e) {
      Failure.Kind kind = e instanceof ConnectException ? Failure.Kind.DIED : Failure.Kind.SILENT;
      throw new Failure(kind, 0, "rank 0 was lost while the ranks were meeting")
          .toException(false, e);
    }
  }

  private Optional<VoterPort.Answer> ask(Roster.Voter peer, Token token) {
    try {
      return Optional.of(VoterPort.ask(peer, token, question()));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private VoterPort.Question question() {
    return new VoterPort.Question(own, votes.generation(), false);
  }

  /** A process of another job, or without the user's token, is not let in. */
  private Token tokenOf(String word) {
    return variables.token().orElse(Token.NONE).derive(word).derive(job);
  }

  private Optional<Posting> posting() {
    try {
      return file == null
          ? Optional.empty()
          : Optional.of(Json.MAPPER.readValue(file.toFile(), Posting.class));
    } catch (IOException absent) {
      return Optional.empty();
    }
  }

  private LockstepException refusal(String obstacle) {
    Failure cause = firstCause;
    String why = votes.formed().rankOf(own.id()) < 0 ? obstacle + TURNED_AWAY : obstacle;
    return cause == null
        ? new LockstepException(why)
        : new Failure(Failure.Kind.ERROR, cause.rank(), cause.message() + "\n" + why)
            .toException(false, null);
  }
}
