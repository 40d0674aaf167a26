package dev.lockstep.jobs.internal.prediction;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.folder.RunFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What {@code --out} may name. */
final class OutputFile {
  private OutputFile() {}

  /** The file that {@code out} leads to, if nothing of worth would be lost by writing it. */
  static Path destination(Path out, List<Path> inputs) {
    Require.that(!Files.isDirectory(out), out + " is a folder; --out takes a file");
    Require.that(!Files.exists(out) || Files.isRegularFile(out), out + " is not a regular file");
    Path folder = requireNonNull(out.toAbsolutePath().getParent());
    Disk.createFolder(folder);
    try {
      for (Path input : inputs) {
        Require.that(
            !Files.exists(out) || !Files.isSameFile(input, out),
            "--out is the input " + input + ", which would be lost");
      }
      Path named = folder.toRealPath().resolve(out.getFileName());
      Path file = Files.exists(out) ? out.toRealPath() : named;
      Require.that(
          !RunFolder.owns(named) && !RunFolder.owns(file),
          "--out "
              + out
              + " is part of a saved model or its run, which would be lost; choose another name");
      return file;
    } catch (IOException e) {
      throw Disk.cannotWrite(out, e);
    }
  }
}
