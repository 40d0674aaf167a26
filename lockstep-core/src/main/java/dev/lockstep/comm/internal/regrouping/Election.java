package dev.lockstep.comm.internal.regrouping;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * One process's search for its next group, with no launcher to decide. It follows the first rank of
 * the last group that answers. If that is itself, it proposes a group of its followers, once every
 * other rank has called or is out of reach.
 *
 * <p>A process agrees to a group only if that holds a majority of the last one that is known to
 * have formed, and of each that it has agreed to since, which may have formed without its knowing.
 * A group forms only if all its ranks have agreed, so no two can train at once.
 */
final class Election {
  private static final Duration PERIOD = Duration.ofMillis(25);

  private final VotingRecord votes;
  private final Roster.Voter own;
  private final Token token;
  private final Supplier<List<VoterPort.Question>> followers;
  private final int minProcs;
  private final String suspect;
  private final Map<String, Contact> contacts = new HashMap<>();

  /** When somebody was last seen to be on the way. */
  private long hopeAt = RunningTime.now();

  private int present = 1;

  /** {@code suspect} is the id of the process that was lost, or empty. */
  Election(
      VotingRecord votes,
      Roster.Voter own,
      Token token,
      Supplier<List<VoterPort.Question>> followers,
      int minProcs,
      String suspect) {
    this.votes = votes;
    this.own = own;
    this.token = token;
    this.followers = followers;
    this.minProcs = minProcs;
    this.suspect = suspect;
  }

  /** Empty if no group can form, or none has while nobody was on the way for so long. */
  Optional<Roster> hold(Duration patience) {
    while (!RunningTime.hasPassed(patience, hopeAt)
        && !Thread.currentThread().isInterrupted()
        && isPossible()) {
      Optional<Roster> agreed = round().filter(votes::agreeTo);
      if (agreed.isPresent()) {
        return agreed;
      }
      Daemons.pause(PERIOD);
    }
    return Optional.empty();
  }

  /** Whether {@code group} lacks a peer that has fallen silent, besides the one that was lost. */
  boolean leavesOutSilentPeer(Roster group) {
    return contacts.keySet().stream()
        .filter(id -> !id.equals(suspect) && group.rankOf(id) < 0)
        .anyMatch(id -> requireNonNull(contacts.get(id)).isSilent());
  }

  /** Why {@link #hold} found none. */
  String obstacle() {
    Roster last = votes.formed();
    String among = Spelling.count(last.voters().size(), "rank");
    if (last.rankOf(own.id()) < 0) {
      return "The job has ended, or this process cannot reach its " + among + ".";
    }
    return 2 * present > last.voters().size() && present < minProcs
        ? "That leaves " + present + " of " + among + ", and --min-procs is " + minProcs + "."
        : "Of " + among + ", no majority is within reach, so this one does not go on.";
  }

  private boolean isPossible() {
    Roster last = votes.formed();
    return last.hasMajorityIn(
        last.voters().stream()
            .filter(peer -> !contact(peer).isGone())
            .map(Roster.Voter::id)
            .toList());
  }

  private Optional<Roster> round() {
    Roster last = votes.formed();
    for (Roster.Voter peer : last.voters()) {
      if (peer.id().equals(own.id())) {
        return lead(last);
      }
      Contact.Reach reach = contact(peer).poll(question(true));
      if (reach == Contact.Reach.UNKNOWN) {
        break;
      } else if (reach == Contact.Reach.ANSWERS) {
        return follow(peer, last);
      }
    }
    return Optional.empty();
  }

  private Optional<Roster> follow(Roster.Voter leader, Roster last) {
    VoterPort.Answer answer = contact(leader).answer();
    votes.noteFormed(answer.formed());
    // Only rank 0 lets a newcomer in. A leader that waits has a deadline of its own.
    boolean inside = last.rankOf(own.id()) >= 0;
    if (inside || (last.rankOf(leader.id()) == 0 && !votes.hasOpenAgreement())) {
      hopeAt = RunningTime.now();
    }
    return Optional.ofNullable(answer.proposed()).filter(group -> group.rankOf(own.id()) >= 0);
  }

  private Optional<Roster> lead(Roster last) {
    Map<String, VoterPort.Question> callers = new LinkedHashMap<>();
    followers.get().forEach(question -> callers.put(question.caller().id(), question));
    long generation =
        callers.values().stream()
            .mapToLong(VoterPort.Question::generation)
            .reduce(votes.generation(), Math::max);
    List<Roster.Voter> group = new ArrayList<>();
    boolean waits = false;
    for (Roster.Voter peer : last.voters()) {
      if (peer.id().equals(own.id()) || callers.remove(peer.id()) != null) {
        group.add(peer);
      } else {
        waits |= isOnTheWay(peer);
      }
    }
    present = group.size();
    callers.values().forEach(newcomer -> group.add(newcomer.caller()));
    boolean ready = !waits && group.size() >= minProcs && votes.formed().equals(last);
    return ready ? Optional.of(new Roster(generation + 1, group)) : Optional.empty();
  }

  /** One that waits and does not call is following another, or is just about to call. */
  private boolean isOnTheWay(Roster.Voter peer) {
    Contact.Reach reach = contact(peer).poll(question(false));
    if (reach != Contact.Reach.ANSWERS) {
      return reach == Contact.Reach.UNKNOWN;
    }
    VoterPort.Answer answer = contact(peer).answer();
    votes.noteFormed(answer.formed());
    if (!answer.isWaiting()) {
      hopeAt = RunningTime.now();
    }
    return !RunningTime.hasPassed(VoterPort.PATIENCE, hopeAt);
  }

  private VoterPort.Question question(boolean follows) {
    return new VoterPort.Question(own, votes.generation(), follows);
  }

  private Contact contact(Roster.Voter peer) {
    return contacts.computeIfAbsent(peer.id(), id -> new Contact(peer, token, id.equals(suspect)));
  }
}
