package dev.lockstep.comm.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Supplier;

/**
 * Both ends of a new link prove that they have one token, without sending it. The caller proves it
 * first, so a stranger gets only random bytes. Every message has a fixed size.
 *
 * <pre>
 * caller     the greeting, and a challenge
 * listener   a challenge
 * caller     a proof, over both challenges
 * listener   its own proof, or random bytes
 * </pre>
 */
public final class Handshake {
  /** What answered is Lockstep, and has another token. */
  public static final class Refused extends IOException {
    Refused() {
      super("it has another token");
    }
  }

  private static final byte[] GREETING = "LKS2".getBytes(StandardCharsets.US_ASCII);

  private static final Duration DEADLINE = Duration.ofSeconds(10);

  private Handshake() {}

  /** Asks for the token once the listener has answered, and so has made its own. Returns it. */
  static Token offer(Link link, Supplier<Token> source) throws IOException {
    byte[] ours = Token.challenge();
    link.write(GREETING, ours);
    byte[] theirs = link.read(Token.PROOF_BYTES, DEADLINE);
    Token token = source.get();
    link.write(proof(token, "caller", ours, theirs));
    if (!hears(link, proof(token, "listener", ours, theirs))) {
      throw new Refused();
    }
    return token;
  }

  static void check(Link link, Token token) throws IOException {
    if (!Arrays.equals(link.read(GREETING.length, DEADLINE), GREETING)) {
      throw new IOException("the caller is not Lockstep");
    }
    byte[] theirs = link.read(Token.PROOF_BYTES, DEADLINE);
    byte[] ours = Token.challenge();
    link.write(ours);
    if (!hears(link, proof(token, "caller", theirs, ours))) {
      link.write(Token.challenge());
      throw new Refused();
    }
    link.write(proof(token, "listener", theirs, ours));
  }

  private static boolean hears(Link link, byte[] proof) throws IOException {
    return MessageDigest.isEqual(link.read(Token.PROOF_BYTES, DEADLINE), proof);
  }

  private static byte[] proof(Token token, String role, byte[] callers, byte[] listeners) {
    return token.prove(new Packet().put(role).put(callers).put(listeners).bytes());
  }
}
