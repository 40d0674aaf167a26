package dev.lockstep.comm.internal.regrouping;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.membership.Handshake;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.net.ConnectException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Asks one peer again and again, on threads of its own, so that a silent one holds up nobody. */
final class Contact {
  /** What the last call has shown. */
  enum Reach {
    UNKNOWN,
    ANSWERS,
    /** It is frozen or cut off. */
    SILENT,
    /** Its host says that nothing listens there. */
    GONE
  }

  private final Roster.Voter peer;
  private final Token token;
  private volatile Reach reach;
  private volatile VoterPort.@Nullable Answer answer;
  private CompletableFuture<?> call = CompletableFuture.completedFuture(true);
  private long calledAt;

  /** A peer that {@code isSuspect} counts as silent until it answers. */
  Contact(Roster.Voter peer, Token token, boolean isSuspect) {
    this.peer = peer;
    this.token = token;
    reach = isSuspect ? Reach.SILENT : Reach.UNKNOWN;
  }

  /** Asks, unless a call is under way, and says how the last one went. */
  Reach poll(VoterPort.Question question) {
    if (call.isDone()) {
      calledAt = RunningTime.now();
      call = Daemons.run("contact", () -> ask(question));
    } else if (RunningTime.hasPassed(VoterPort.PATIENCE, calledAt)) {
      reach = Reach.SILENT;
    }
    return reach;
  }

  boolean isSilent() {
    return reach == Reach.SILENT;
  }

  boolean isGone() {
    return reach == Reach.GONE;
  }

  /** The latest, once it has {@link Reach#ANSWERS answered}. */
  VoterPort.Answer answer() {
    return requireNonNull(answer);
  }

  private void ask(VoterPort.Question question) {
    try {
      answer = VoterPort.ask(peer, token, question);
      reach = Reach.ANSWERS;
    } catch (ConnectException | Handshake.Refused e) {
      reach = Reach.GONE;
    } catch (IOException e) {
      reach = Reach.SILENT;
    }
  }
}
