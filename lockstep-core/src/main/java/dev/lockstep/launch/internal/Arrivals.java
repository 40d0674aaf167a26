package dev.lockstep.launch.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.agent.Frame;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Stores the files that a remote rank 0 has written, in the folders that expect them and no others.
 */
final class Arrivals {
  private final Map<Path, Path> drafts = new LinkedHashMap<>();
  private List<Path> folders = List.of();
  private @Nullable Path current;

  synchronized void expectIn(List<Path> absolute) {
    folders = absolute;
  }

  synchronized void take(Frame frame) {
    try {
      switch (frame.type()) {
        case PIECE -> Files.write(draft(), frame.data(), StandardOpenOption.APPEND);
        case FILE -> {
          drafts.put(checked(frame.word(0)), draft());
          current = null;
        }
        case COMMIT -> commit(frame.words());
        default -> rollBack();
      }
    } catch (IOException e) {
      rollBack();
      throw Disk.cannotWrite(folders.get(0), e);
    }
  }

  synchronized void rollBack() {
    drafts.values().forEach(Disk::deleteFolder);
    drafts.clear();
    if (current != null) {
      Disk.deleteFolder(current);
      current = null;
    }
  }

  /** New checkpoints are durable before old ones go. */
  private void commit(List<String> gone) throws IOException {
    for (Path draft : drafts.values()) {
      try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE)) {
        channel.force(true);
      }
    }
    for (Map.Entry<Path, Path> file : drafts.entrySet()) {
      Files.createDirectories(file.getKey().resolveSibling(""));
      Files.move(file.getValue(), file.getKey(), StandardCopyOption.REPLACE_EXISTING);
    }
    drafts.clear();
    for (String name : gone) {
      Path file = checked(name);
      Files.deleteIfExists(file);
      Path folder = file.resolveSibling("");
      boolean unused = !folders.contains(folder) && folder.toFile().delete();
    }
  }

  private Path draft() throws IOException {
    if (current == null) {
      current = Files.createFile(folders.get(0).resolve(".lockstep-" + UUID.randomUUID() + ".tmp"));
    }
    return current;
  }

  private Path checked(String name) {
    Path file = Path.of(name).normalize();
    if (folders.stream().noneMatch(file::startsWith)) {
      throw new LockstepException(
          "it sent " + Spelling.quote(name) + ", which is not among the job's outputs");
    }
    return file;
  }
}
