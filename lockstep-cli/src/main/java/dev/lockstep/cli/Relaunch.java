package dev.lockstep.cli;

import com.sun.jna.NativeLibrary;
import dev.lockstep.jobs.internal.TrainingRun;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * The script starts {@code train} without the JVM's optimising compiler, which slows a short run.
 * But large tables are read three times as fast with it, and a JVM cannot turn it on later.
 */
final class Relaunch {
  private static final long LARGE_BYTES = 50_000_000;

  private Relaunch() {}

  /** Replaces this process by the same command with that compiler, if it pays and can be done. */
  static void ifTablesAreLarge(TrainingRun run, Path job, List<String> arguments) {
    String script = System.getProperty("lockstep.script");
    // A job that comes through a pipe can be read only once.
    if (script == null
        || com.sun.jna.Platform.isWindows()
        || !Files.isRegularFile(job)
        || run.tableBytes() < LARGE_BYTES) {
      return;
    }
    NativeLibrary libc = NativeLibrary.getProcess();
    libc.getFunction("setenv").invokeInt(new Object[] {"LOCKSTEP_FULL_COMPILER", "1", 1});
    libc.getFunction("execv")
        .invokeInt(
            new Object[] {
              script, Stream.concat(Stream.of(script), arguments.stream()).toArray(String[]::new)
            });
  }
}
