package dev.lockstep.services.internal.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A job's secret. It is never part of a command line, a log or a message. */
public final class Token {
  public static final String VARIABLE = "LOCKSTEP_TOKEN_FILE";
  private static final int MOST_BYTES = 4096;

  private final String text;

  private Token(String text) {
    this.text = text;
  }

  public static Token random() {
    byte[] bytes = new byte[32];
    new SecureRandom().nextBytes(bytes);
    return new Token(HexFormat.of().formatHex(bytes));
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
      return of(
          new String(in.readNBytes(2 * MOST_BYTES), UTF_8).replace("\ufeff", "").strip(),
          file.toString());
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

  /** Makes a new file that only its owner can read. */
  public static void writePrivately(Path file, String content) throws IOException {
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    Files.writeString(file, content);
  }

  /** For a file that only its owner can read. */
  public String secret() {
    return text;
  }

  String header() {
    return "Bearer " + text;
  }

  boolean isIn(@Nullable String header) {
    return header != null
        && MessageDigest.isEqual(header.getBytes(UTF_8), header().getBytes(UTF_8));
  }
}
