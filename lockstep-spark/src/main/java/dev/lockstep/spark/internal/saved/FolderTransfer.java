package dev.lockstep.spark.internal.saved;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Spelling;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Sends a folder's files over a link. */
public final class FolderTransfer {
  /**
   * The longest silence within a transfer. The driver may be copying to slow storage before it
   * answers.
   */
  public static final Duration PATIENCE = Duration.ofMinutes(10);

  private static final int PIECE_BYTES = 1 << 20;
  private static final Pattern NAME = Pattern.compile("\\w[\\w.-]*(/\\w[\\w.-]*)?");

  private FolderTransfer() {}

  public static void send(Link link, Path folder) throws IOException {
    for (String name : namesIn(folder)) {
      try (InputStream in = Files.newInputStream(folder.resolve(name))) {
        byte[] piece;
        do {
          piece = in.readNBytes(PIECE_BYTES);
          link.send(Link.message("piece").put("name", name).put("bytes", piece));
        } while (piece.length == PIECE_BYTES);
      }
    }
    link.send(Link.message("end"));
  }

  /** The folder must have none of the files yet. */
  public static void receive(Link link, Path folder) throws IOException {
    Files.createDirectories(folder);
    JsonNode piece = link.receive(PATIENCE);
    for (; Link.typeOf(piece).equals("piece"); piece = link.receive(PATIENCE)) {
      String name = piece.path("name").asText();
      if (!NAME.matcher(name).matches()) {
        throw new IOException(Spelling.quote(name) + " cannot be a file's name");
      }
      Path file = folder.resolve(name);
      Files.createDirectories(file.resolveSibling(""));
      Files.write(file, piece.path("bytes").binaryValue(), CREATE, APPEND);
    }
  }

  /** The files in a folder and in its folders, but for locks and drafts. */
  static List<String> namesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder, 2)) {
      return files
          .filter(Files::isRegularFile)
          .map(file -> folder.relativize(file).toString().replace(File.separatorChar, '/'))
          .filter(NAME.asMatchPredicate())
          .sorted()
          .toList();
    }
  }
}
