package dev.lockstep.jobs.internal.tuning;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.model.internal.files.ModelFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A trial's run folder as one file, which travels to rank 0 and is kept in its checkpoints. */
final class TrialArchive {
  private static final int PIECE_BYTES = 1 << 20;
  private static final String PURPOSE = "the best trial's files";

  private TrialArchive() {}

  /**
   * All ranks call it. Rank 0's {@code archive} then holds the {@code folder} of rank {@code from}.
   */
  static void collect(Group ranks, int from, Path folder, Path archive) {
    boolean sends = ranks.rank() == from;
    if (sends) {
      Disk.writing(archive, () -> pack(folder, archive));
    }
    if (from > 0) {
      Disk.writing(archive, () -> transfer(ranks, from, archive));
    }
  }

  /** Gives a run folder the archive's model and records, in place of an earlier best trial's. */
  static void install(Path archive, Path runFolder) {
    Disk.Content move =
        drafts -> {
          try (FileSystem zip = FileSystems.newFileSystem(archive)) {
            copy(zip.getPath("/"), drafts);
          }
          ModelFiles.install(drafts, runFolder);
          Recorder.filesIn(runFolder).stream()
              .filter(old -> Files.notExists(drafts.resolve(runFolder.relativize(old))))
              .forEach(Disk::deleteFolder);
          for (Path file : filesIn(drafts)) {
            Path target = runFolder.resolve(drafts.relativize(file));
            Files.createDirectories(target.toAbsolutePath().resolveSibling(""));
            Disk.install(file, target, target);
          }
        };
    Disk.writing(runFolder, () -> Disk.withDrafts(runFolder, move));
  }

  private static void pack(Path folder, Path archive) throws IOException {
    Files.deleteIfExists(archive);
    Map<String, Boolean> options =
        Map.of("create", true, "noCompression", true, "useTempFile", true);
    try (FileSystem zip = FileSystems.newFileSystem(archive, options)) {
      copy(folder, zip.getPath("/"));
    }
  }

  private static void transfer(Group ranks, int from, Path archive) throws IOException {
    try (InputStream in =
            ranks.rank() == from ? Files.newInputStream(archive) : InputStream.nullInputStream();
        OutputStream out =
            ranks.rank() == 0 ? Files.newOutputStream(archive) : OutputStream.nullOutputStream()) {
      byte[] piece;
      do {
        piece = ranks.gather(PURPOSE, in.readNBytes(PIECE_BYTES)).get(from);
        out.write(piece);
      } while (piece.length == PIECE_BYTES);
    }
  }

  private static void copy(Path from, Path to) throws IOException {
    for (Path file : filesIn(from)) {
      Path target = to.resolve(from.relativize(file).toString());
      Files.createDirectories(requireNonNull(target.getParent()));
      Files.copy(file, target);
    }
  }

  /** All but the hidden ones, such as the lock. */
  private static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> all = Files.walk(folder)) {
      return all.filter(Files::isRegularFile)
          .filter(file -> !folder.relativize(file).toString().startsWith("."))
          .toList();
    }
  }
}
