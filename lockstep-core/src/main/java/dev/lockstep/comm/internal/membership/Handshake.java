package dev.lockstep.comm.internal.membership;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Both ends of a new link prove that they have one token, without sending it. The caller proves it
 * first, so a stranger gets only random bytes. Every message has a fixed size.
 *
 * <pre>
 * caller     the greeting, and a challenge
 * listener   a challenge
 * caller     two proofs, over both challenges: one for each token that it offers
 * listener   its own proof, or random bytes
 * </pre>
 */
public final class Handshake {
  /** What answered is Lockstep, and has none of the tokens. */
  public static final class Refused extends IOException {
    Refused() {
      super("it has another token");
    }
  }

  private static final byte[] GREETING = "LKS2".getBytes(StandardCharsets.US_ASCII);
  private static final int OFFERS = 2;
  private static final Duration DEADLINE = Duration.ofSeconds(10);

  private Handshake() {}

  /**
   * Asks for {@code tokens} once the listener has answered, and so has made its own. Returns the
   * one that it has.
   */
  static Token offer(Link link, Supplier<List<Token>> tokens) throws IOException {
    byte[] ours = Token.challenge();
    link.write(GREETING, ours);
    byte[] theirs = link.read(Token.PROOF_BYTES, DEADLINE);
    List<Token> offered = tokens.get();
    for (int place = 0; place < OFFERS; place++) {
      link.write(
          place < offered.size()
              ? proof(offered.get(place), "caller", ours, theirs)
              : Token.challenge());
    }
    return prover(offered, link.read(Token.PROOF_BYTES, DEADLINE), "listener", ours, theirs)
        .orElseThrow(Refused::new);
  }

  /** Returns the token that the caller has. */
  static Token check(Link link, List<Token> accepted) throws IOException {
    if (!Arrays.equals(link.read(GREETING.length, DEADLINE), GREETING)) {
      throw new IOException("the caller is not Lockstep");
    }
    byte[] theirs = link.read(Token.PROOF_BYTES, DEADLINE);
    byte[] ours = Token.challenge();
    link.write(ours);
    Optional<Token> proved = Optional.empty();
    for (int place = 0; place < OFFERS; place++) {
      byte[] offer = link.read(Token.PROOF_BYTES, DEADLINE);
      proved = proved.or(() -> prover(accepted, offer, "caller", theirs, ours));
    }
    link.write(
        proved.map(token -> proof(token, "listener", theirs, ours)).orElseGet(Token::challenge));
    return proved.orElseThrow(Refused::new);
  }

  private static Optional<Token> prover(
      List<Token> tokens, byte[] given, String role, byte[] callers, byte[] listeners) {
    return tokens.stream()
        .filter(token -> MessageDigest.isEqual(given, proof(token, role, callers, listeners)))
        .findFirst();
  }

  private static byte[] proof(Token token, String role, byte[] callers, byte[] listeners) {
    return token.prove(new Packet().put(role).put(callers).put(listeners).bytes());
  }
}
