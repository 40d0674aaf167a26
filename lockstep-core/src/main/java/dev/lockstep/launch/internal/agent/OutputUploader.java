package dev.lockstep.launch.internal.agent;

import dev.lockstep.internal.Daemons;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Sends the launcher what rank 0 writes into the mirror, as it appears. Hidden files are drafts.
 */
final class OutputUploader {
  private static final Duration PERIOD = Duration.ofSeconds(1);

  private final FileMirror mirror;
  private final Consumer<Frame> up;
  private List<Path> folders = List.of();

  /**
   * What the launcher has: each file's size and time, or nothing for a link to one that it sent.
   */
  private Map<Path, String> known = Map.of();

  private volatile boolean stopped;

  OutputUploader(FileMirror mirror, Consumer<Frame> up) {
    this.mirror = mirror;
    this.up = up;
    Daemons.start("upload", this::keepSending);
  }

  synchronized void follow(List<String> paths) throws IOException {
    folders = paths.stream().map(mirror::placeOf).toList();
    for (Path folder : folders) {
      Files.createDirectories(folder);
    }
    known = scan();
  }

  /** For when no rank is running any more. */
  void flush() throws IOException {
    if (!sendChanges()) {
      throw new IOException("cannot read what rank 0 wrote under " + mirror.root());
    }
  }

  /** Must precede the removal of the mirror, which would look like the removal of its files. */
  void stop() {
    stopped = true;
  }

  private void keepSending() {
    while (!stopped) {
      Daemons.pause(PERIOD);
      sendChanges();
    }
  }

  /** False if a file went away meanwhile; the next round then starts again. */
  private synchronized boolean sendChanges() {
    try {
      Map<Path, String> now = scan();
      if (now.equals(known)) {
        return true;
      }
      for (Map.Entry<Path, String> file : now.entrySet()) {
        if (!file.getValue().isEmpty() && !file.getValue().equals(known.get(file.getKey()))) {
          send(file.getKey());
        }
      }
      if (!stopped) {
        Stream<Path> gone = known.keySet().stream().filter(path -> !now.containsKey(path));
        up.accept(Frame.of(Frame.Type.COMMIT, gone.map(this::nameOf).toList()));
        known = now;
      }
      return true;
    } catch (IOException e) {
      up.accept(Frame.of(Frame.Type.ROLLBACK));
      return false;
    }
  }

  private void send(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      for (byte[] piece = in.readNBytes(Frame.PIECE_BYTES);
          piece.length > 0;
          piece = in.readNBytes(Frame.PIECE_BYTES)) {
        up.accept(Frame.of(Frame.Type.PIECE).with(piece));
      }
    }
    up.accept(Frame.of(Frame.Type.FILE, nameOf(file)));
  }

  private Map<Path, String> scan() throws IOException {
    Map<Path, String> files = new TreeMap<>();
    for (Path folder : folders) {
      scan(folder, files);
    }
    return files;
  }

  private static void scan(Path folder, Map<Path, String> into) throws IOException {
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, "[!.]*")) {
      for (Path entry : entries) {
        BasicFileAttributes about =
            Files.readAttributes(entry, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        if (about.isDirectory()) {
          scan(entry, into);
        } else {
          into.put(
              entry, about.isRegularFile() ? about.size() + " " + about.lastModifiedTime() : "");
        }
      }
    }
  }

  private String nameOf(Path file) {
    return "/" + mirror.root().relativize(file);
  }
}
