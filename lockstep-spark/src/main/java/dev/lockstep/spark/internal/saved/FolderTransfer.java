package dev.lockstep.spark.internal.saved;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Spelling;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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
      link.send(Link.message("file").put("name", name));
      try (InputStream in = Files.newInputStream(folder.resolve(name))) {
        for (byte[] piece = in.readNBytes(PIECE_BYTES);
            piece.length > 0;
            piece = in.readNBytes(PIECE_BYTES)) {
          link.send(Link.message("piece").put("bytes", piece));
        }
      }
    }
    link.send(Link.message("end"));
  }

  public static void receive(Link link, Path folder) throws IOException {
    Files.createDirectories(folder);
    JsonNode message = link.receive(PATIENCE);
    while (Link.typeOf(message).equals("file")) {
      String name = message.path("name").asText();
      if (!NAME.matcher(name).matches()) {
        throw new IOException(Spelling.quote(name) + " cannot be a file's name");
      }
      Files.createDirectories(requireNonNull(folder.resolve(name).getParent()));
      try (OutputStream out = Files.newOutputStream(folder.resolve(name))) {
        for (message = link.receive(PATIENCE);
            Link.typeOf(message).equals("piece");
            message = link.receive(PATIENCE)) {
          out.write(message.path("bytes").binaryValue());
        }
      }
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
