package dev.lockstep.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.UUID;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** A job's secret. It is never part of a command line, a log or a message. */
public final class Token {
  public static final String VARIABLE = "LOCKSTEP_TOKEN_FILE";

  /** The size of a proof, and of a challenge. */
  public static final int PROOF_BYTES = 32;

  /** What everybody has. */
  public static final Token NONE = new Token("none");

  private static final int MOST_BYTES = 4096;
  private static final String MAC = "HmacSHA256";
  private static final SecureRandom RANDOM = new SecureRandom();

  private final String text;

  private Token(String text) {
    this.text = text;
  }

  public static Token random() {
    return of(challenge());
  }

  public static Token of(byte[] secret) {
    return new Token(HexFormat.of().formatHex(secret));
  }

  /** Bytes that nobody can foresee. */
  public static byte[] challenge() {
    byte[] bytes = new byte[PROOF_BYTES];
    RANDOM.nextBytes(bytes);
    return bytes;
  }

  /** {@code where} names its source in an error. */
  public static Token of(String text, String where) {
    Require.that(
        text.matches("[!-~]{1," + MOST_BYTES + "}"),
        where + " must hold a token: one word of ASCII, of at most " + MOST_BYTES + " characters");
    return new Token(text);
  }

  public static Token read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      String text = new String(in.readNBytes(2 * MOST_BYTES), UTF_8);
      return of(text.replace("\ufeff", "").strip(), file.toString());
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  /** The one in a file that several processes may be making at once. */
  public static Token shared(Path file) {
    Path draft = file.resolveSibling(file.getFileName() + "." + UUID.randomUUID());
    try {
      writePrivately(draft, random().text);
      Files.createLink(file, draft);
    } catch (IOException e) {
      if (!Files.exists(file)) {
        throw Disk.cannotWrite(file, e);
      }
    } finally {
      Disk.deleteFolder(draft);
    }
    return read(file);
  }

  /** Writes a whole file that only its owner can read, whoever could read the one it replaces. */
  public static void publish(Path file, String content) {
    Disk.publish(file, draft -> writePrivately(draft, content), false);
  }

  private static void writePrivately(Path file, String content) throws IOException {
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    Files.writeString(file, content);
  }

  /** For a file that only its owner can read. */
  public String secret() {
    return text;
  }

  /** An answer to a challenge, which only this token gives, and which does not reveal it. */
  public byte[] prove(byte[] challenge) {
    try {
      Mac mac = Mac.getInstance(MAC);
      mac.init(new SecretKeySpec(text.getBytes(UTF_8), MAC));
      return mac.doFinal(challenge);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has " + MAC, e);
    }
  }

  /** A token for one purpose, whose proofs are worth nothing for another. */
  public Token derive(String purpose) {
    return of(prove(("for " + purpose).getBytes(UTF_8)));
  }

  /** Its time does not depend on where two tokens differ. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Token token
        && MessageDigest.isEqual(text.getBytes(UTF_8), token.text.getBytes(UTF_8));
  }

  /** The same for all, since {@code toString} shows it. */
  @Override
  public int hashCode() {
    return 0;
  }
}
