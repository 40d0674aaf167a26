package dev.lockstep.spark.internal.saved;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.JobText;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.StreamCapabilities;

/** A file or folder on any Hadoop file system. */
public final class HadoopPath {
  private static final String REPLACED = ".replaced-";

  private final FileSystem system;
  private final org.apache.hadoop.fs.Path path;

  private HadoopPath(FileSystem system, org.apache.hadoop.fs.Path path) {
    this.system = system;
    this.path = path;
  }

  public static HadoopPath at(String place, Configuration hadoop) {
    try {
      org.apache.hadoop.fs.Path path = new org.apache.hadoop.fs.Path(place);
      FileSystem system = path.getFileSystem(hadoop);
      // Hadoop's own checksum files would go stale when the command rewrites a model.
      return new HadoopPath(
          system instanceof LocalFileSystem local ? local.getRaw() : system,
          system.makeQualified(path));
    } catch (IOException | IllegalArgumentException e) {
      throw new BadInputException(
          "cannot use the path " + Spelling.quote(place) + ": " + e.getMessage(), e);
    }
  }

  public static HadoopPath of(Path local) {
    return at("file:" + local.toAbsolutePath(), new Configuration(false));
  }

  public HadoopPath child(String name) {
    return new HadoopPath(system, new org.apache.hadoop.fs.Path(path, name));
  }

  public String name() {
    return path.getName();
  }

  public HadoopPath parent() {
    return new HadoopPath(system, path.getParent());
  }

  /** A path that may be relative to this file's folder. */
  public HadoopPath sibling(String place) {
    return at(new org.apache.hadoop.fs.Path(path.getParent(), place).toString(), system.getConf());
  }

  public boolean exists() {
    return reading(() -> system.exists(path));
  }

  public boolean isFile() {
    return exists() && reading(() -> system.getFileStatus(path).isFile());
  }

  /** Empty unless it is on this machine's own file system. */
  public Optional<Path> local() {
    return system instanceof RawLocalFileSystem raw && raw.getUri().getScheme().equals("file")
        ? Optional.of(raw.pathToFile(path).toPath())
        : Optional.empty();
  }

  /** Changes whenever one of these files of a folder does. */
  String version(List<String> names) {
    StringBuilder version = new StringBuilder();
    for (String name : names) {
      try {
        FileStatus status = system.getFileStatus(child(name).path);
        version.append(status.getModificationTime()).append(':').append(status.getLen());
      } catch (IOException absent) {
        // Whoever reads the file reports any other trouble.
      }
      version.append(',');
    }
    return version.toString();
  }

  /** Of a folder's entries, sorted; none if there is no such folder. */
  public List<String> names() {
    FileStatus[] entries = exists() ? reading(() -> system.listStatus(path)) : new FileStatus[0];
    return Arrays.stream(entries).map(entry -> entry.getPath().getName()).sorted().toList();
  }

  InputStream open() throws IOException {
    return system.open(path);
  }

  OutputStream create() throws IOException {
    return system.create(path, true);
  }

  public String jobText() {
    try (InputStream in = open()) {
      return JobText.read(in, toString());
    } catch (IOException e) {
      throw cannotRead(e);
    }
  }

  /** Copies a file, or a folder with the files directly in it. */
  public void download(Path into) {
    try {
      if (system.getFileStatus(path).isDirectory()) {
        Files.createDirectories(into);
        Stream<String> shown = names().stream().filter(name -> !name.startsWith("."));
        shown.forEach(name -> child(name).download(into.resolve(name)));
      } else {
        try (InputStream in = open()) {
          Files.copy(in, into);
        }
      }
    } catch (IOException e) {
      throw cannotRead(e);
    }
  }

  /** Makes the folder now, so that one which cannot be written is known before any work is done. */
  public void createFolder() {
    try {
      if (!system.mkdirs(path)) {
        throw new IOException("the file system refuses");
      }
    } catch (IOException e) {
      throw new BadInputException("cannot create the folder " + this + ": " + e.getMessage(), e);
    }
  }

  /** Writes a copy of a local file, durably where the file system can promise that. */
  void upload(Path file) throws IOException {
    try (FSDataOutputStream out = system.create(path, true)) {
      Files.copy(file, out);
      if (out.hasCapability(StreamCapabilities.HSYNC)) {
        out.hsync();
      }
    }
  }

  /** There must be nothing at {@code target}. */
  void renameTo(HadoopPath target) throws IOException {
    if (!system.rename(path, target.path)) {
      throw new IOException("cannot rename " + this + " to " + target);
    }
  }

  /**
   * Replaces this folder with a copy of a local one, which gets the name only when it is whole.
   * Until then, the old one is kept under {@link #REPLACED} and its name.
   */
  public void publish(Path folder) throws IOException {
    HadoopPath draft = prefixed(".unfinished-");
    HadoopPath old = prefixed(REPLACED);
    draft.delete();
    for (String name : FolderTransfer.namesIn(folder)) {
      draft.child(name).upload(folder.resolve(name));
    }
    if (exists()) {
      old.delete();
      renameTo(old);
    }
    draft.renameTo(this);
    old.delete();
  }

  /**
   * Of a folder's entries, puts back any that {@link #publish} had set aside when it was killed.
   */
  public void recover() {
    for (String name : names()) {
      if (name.startsWith(REPLACED)) {
        HadoopPath lost = child(name.substring(REPLACED.length()));
        org.apache.hadoop.fs.Path kept = child(name).path;
        reading(() -> lost.exists() ? system.delete(kept, true) : system.rename(kept, lost.path));
      }
    }
  }

  private HadoopPath prefixed(String prefix) {
    return parent().child(prefix + name());
  }

  public void delete() throws IOException {
    system.delete(path, true);
  }

  @Override
  public String toString() {
    return path.toString();
  }

  private <T> T reading(Disk.Access<T> access) {
    try {
      return access.get();
    } catch (IOException e) {
      throw cannotRead(e);
    }
  }

  BadInputException cannotRead(IOException e) {
    return new BadInputException("cannot read " + this + ": " + e.getMessage(), e);
  }
}
