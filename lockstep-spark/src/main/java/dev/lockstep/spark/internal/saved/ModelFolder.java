package dev.lockstep.spark.internal.saved;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.folder.HistoryFile;
import dev.lockstep.model.internal.files.ModelFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A folder that a model is saved in. It holds the old model or the new one at every moment.
 *
 * <p>On this machine's disks, {@link ModelFiles} sees to that. Hadoop cannot rename over a file, so
 * there the new description waits under its {@code next} name too, and counts from the moment that
 * the old one is deleted. It is written first: while both exist, all that waits is to be discarded.
 */
public record ModelFolder(HadoopPath folder) {
  private static final List<String> PARTS = List.of(ModelFiles.WEIGHTS, ModelFiles.SCRIPT);

  /** The file that has the model's description. */
  public HadoopPath description() {
    HadoopPath current = folder.child(ModelFiles.DESCRIPTION);
    HadoopPath next = folder.child(ModelFiles.next(ModelFiles.DESCRIPTION));
    return !current.exists() && next.exists() ? next : current;
  }

  /** Replaces all that the folder holds, as Spark's own writers do. */
  public void write(RunFiles model, SavedParams params) {
    model.unpacked(
        files -> {
          try {
            ModelFiles.settle(files);
            Files.writeString(files.resolve(ModelFiles.DESCRIPTION), model.describedWith(params));
            replaceBy(files, params);
          } catch (IOException e) {
            throw new LockstepException("cannot write " + folder + ": " + e.getMessage(), e);
          }
          return folder;
        });
  }

  private void replaceBy(Path files, SavedParams params) throws IOException {
    if (folder.isFile()) {
      folder.delete();
    }
    folder.createFolder();
    List<String> kept = namesIn(files);
    Optional<Path> local = folder.local();
    if (local.isPresent()) {
      Disk.withDrafts(
          local.get(),
          drafts -> {
            for (String name : kept) {
              Files.copy(files.resolve(name), drafts.resolve(name));
            }
            ModelFiles.install(drafts, local.get());
          });
    } else {
      install(files);
    }
    for (String name : folder.names()) {
      if (!kept.contains(name)) {
        folder.child(name).delete();
      }
    }
    if (Files.exists(files.resolve(HistoryFile.NAME))) {
      folder.child(HistoryFile.NAME).upload(files.resolve(HistoryFile.NAME));
    }
    // Spark's readers of pipelines and tunings find the model's class here.
    try (var out = folder.child(SavedParams.FOLDER).child("part-00000").create()) {
      out.write((params.json() + "\n").getBytes(StandardCharsets.UTF_8));
    }
  }

  private void install(Path files) throws IOException {
    settle();
    HadoopPath current = folder.child(ModelFiles.DESCRIPTION);
    HadoopPath next = waiting(ModelFiles.DESCRIPTION);
    boolean first = !current.exists();
    if (!first) {
      next.upload(files.resolve(ModelFiles.DESCRIPTION));
    }
    for (String name : PARTS) {
      if (Files.exists(files.resolve(name))) {
        (first ? folder.child(name) : waiting(name)).upload(files.resolve(name));
      }
    }
    if (first) {
      current.upload(files.resolve(ModelFiles.DESCRIPTION));
    } else {
      current.delete();
      settle();
    }
  }

  /** Finishes a replacement, or takes back one that was cut short before it counted. */
  private void settle() throws IOException {
    HadoopPath current = folder.child(ModelFiles.DESCRIPTION);
    HadoopPath next = waiting(ModelFiles.DESCRIPTION);
    if (current.exists() && next.exists()) {
      for (String name : PARTS) {
        waiting(name).delete();
      }
      next.delete();
    } else if (next.exists()) {
      next.renameTo(current);
    }
    for (String name : PARTS) {
      if (waiting(name).exists()) {
        folder.child(name).delete();
        waiting(name).renameTo(folder.child(name));
      }
    }
  }

  private static List<String> namesIn(Path files) {
    return ModelFiles.NAMES.stream().filter(name -> Files.exists(files.resolve(name))).toList();
  }

  private HadoopPath waiting(String name) {
    return folder.child(ModelFiles.next(name));
  }
}
