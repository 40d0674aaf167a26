package dev.lockstep.jobs.internal.prediction;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.table.TableFormat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What {@code --out} may name, and how a table gets there. */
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

  /** What is written to a table. */
  interface Rows {
    void writeTo(TableFormat.Sink sink);
  }

  /** The file appears whole or not at all, in the format that its name asks for. */
  static void writeTable(
      Path out, List<Path> inputs, Map<String, Class<?>> columns, boolean raw, Rows rows) {
    String name = String.valueOf(out.getFileName());
    TableFormat format = TableFormat.first(each -> each.writes(name));
    Disk.publish(
        destination(out, inputs),
        draft -> {
          // So that Ctrl-C leaves nothing behind either.
          draft.resolveSibling("").toFile().deleteOnExit();
          draft.toFile().deleteOnExit();
          try (TableFormat.Sink sink = format.create(draft, name, columns, raw)) {
            rows.writeTo(sink);
            sink.finish();
          } catch (UncheckedIOException e) {
            throw requireNonNull(e.getCause());
          }
        });
  }
}
