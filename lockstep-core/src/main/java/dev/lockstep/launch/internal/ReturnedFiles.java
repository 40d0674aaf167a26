package dev.lockstep.launch.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.agent.Frame;
import dev.lockstep.model.internal.files.ModelFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Stores the files that a remote rank 0 has written, in the folders that expect them and no others.
 */
final class ReturnedFiles {
  private final Map<Path, Path> drafts = new LinkedHashMap<>();

  /**
   * By the folder that it is for, a model that has come in part. It replaces another only whole.
   */
  private final Map<Path, Path> models = new HashMap<>();

  private List<Path> folders = List.of();
  private @Nullable Path batch;
  private @Nullable Path current;
  private long count;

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
        default -> dropBatch();
      }
    } catch (IOException e) {
      rollBack();
      throw Disk.cannotWrite(folders.get(0), e);
    }
  }

  /** Forgets all that is not stored yet. */
  synchronized void rollBack() {
    dropBatch();
    models.values().forEach(Disk::deleteFolder);
    models.clear();
  }

  private void dropBatch() {
    Optional.ofNullable(batch).ifPresent(Disk::deleteFolder);
    drafts.clear();
    batch = null;
    current = null;
  }

  /** New checkpoints are durable before old ones go. */
  private void commit(List<String> gone) throws IOException {
    for (Map.Entry<Path, Path> file : drafts.entrySet()) {
      Path folder = Files.createDirectories(file.getKey().resolveSibling(""));
      Path target = file.getKey();
      if (isModelFile(target) && (models.containsKey(folder) || ModelFiles.isDescribed(folder))) {
        if (!models.containsKey(folder)) {
          models.put(folder, Disk.draftsIn(folder));
        }
        Files.move(
            file.getValue(),
            requireNonNull(models.get(folder)).resolve(target.getFileName()),
            StandardCopyOption.REPLACE_EXISTING);
      } else {
        // The folder may be on another file system than the batch.
        Disk.publish(target, draft -> Files.move(file.getValue(), draft));
      }
    }
    dropBatch();
    for (Map.Entry<Path, Path> model : Map.copyOf(models).entrySet()) {
      if (ModelFiles.isWhole(model.getValue())) {
        ModelFiles.install(model.getValue(), model.getKey());
        Disk.deleteFolder(model.getValue());
        models.remove(model.getKey());
      }
    }
    for (String name : gone) {
      Path file = checked(name);
      Path folder = file.resolveSibling("");
      if (!isModelFile(file) || !models.containsKey(folder)) {
        Files.deleteIfExists(file);
        boolean unused = !folders.contains(folder) && folder.toFile().delete();
      }
    }
  }

  private static boolean isModelFile(Path file) {
    return ModelFiles.NAMES.contains(String.valueOf(file.getFileName()));
  }

  private Path draft() throws IOException {
    if (batch == null) {
      batch = Disk.draftsIn(folders.get(0));
    }
    if (current == null) {
      current = Files.createFile(batch.resolve(Long.toString(count++)));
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
