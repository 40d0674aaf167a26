package dev.lockstep.launch.internal.agent;

import dev.lockstep.internal.CacheFolder;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The launcher's files as this host sees them: a tree of links, under the launcher's own paths.
 * Each leads to the same file on this host, or else to a copy in a cache that outlives the job.
 */
final class FileMirror {
  private static final Duration KEPT_UNUSED = Duration.ofDays(7);

  private final Path root;
  private final Path cache;
  private final Path draft;
  private boolean evicted;

  FileMirror(Path root) {
    this.root = root;
    cache = CacheFolder.of(System.getenv()).resolve("shipped");
    draft = cache.resolve(UUID.randomUUID() + ".part");
  }

  Path root() {
    return root;
  }

  Path placeOf(String path) {
    return Path.of(root + path);
  }

  /** Links what is here already. See {@link Frame.Type#OFFER}. */
  List<String> lacking(List<String> offer) throws IOException {
    List<String> lacking = new ArrayList<>();
    for (int word = 0; word < offer.size(); word += 4) {
      String path = offer.get(word);
      long size = Long.parseLong(offer.get(word + 1));
      File same = new File(path);
      Path copy = copyOf(path, offer.get(word + 3));
      if (same.canRead()
          && same.length() == size
          && same.lastModified() == Long.parseLong(offer.get(word + 2))) {
        link(path, same.toPath());
      } else if (Files.isRegularFile(copy) && Files.size(copy) == size) {
        Files.setLastModifiedTime(cache.resolve(offer.get(word + 3)), FileTime.from(Instant.now()));
        link(path, copy);
      } else {
        lacking.add(path);
      }
    }
    return lacking;
  }

  void append(byte[] piece) throws IOException {
    if (!evicted) {
      evicted = true;
      prepareCache();
    }
    Files.write(draft, piece, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  void store(String path, String key) throws IOException {
    append(new byte[0]);
    Files.createDirectories(cache.resolve(key));
    link(path, Files.move(draft, copyOf(path, key), StandardCopyOption.ATOMIC_MOVE));
  }

  void discardDraft() {
    Scratch.delete(draft);
  }

  private Path copyOf(String path, String key) {
    return cache.resolve(key).resolve(new File(path).getName());
  }

  private void link(String path, Path target) throws IOException {
    Path place = placeOf(path);
    Files.createDirectories(place.resolveSibling(""));
    Files.deleteIfExists(place);
    Files.createSymbolicLink(place, target.toAbsolutePath());
  }

  /** It holds copies of data that others may not be allowed to read. */
  private void prepareCache() throws IOException {
    Files.setPosixFilePermissions(
        Files.createDirectories(cache),
        java.nio.file.attribute.PosixFilePermissions.fromString("rwx------"));
    long limit = Instant.now().minus(KEPT_UNUSED).toEpochMilli();
    try (Stream<Path> entries = Files.list(cache)) {
      entries.filter(entry -> entry.toFile().lastModified() < limit).forEach(Scratch::delete);
    }
  }
}
