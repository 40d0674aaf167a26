package dev.lockstep.strategy.internal.threads;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import javax.management.JMException;
import javax.management.JMRuntimeException;
import javax.management.ObjectName;

/**
 * Keeps HotSpot's optimising compiler off our code around a step's native calls. It gains little
 * there, and while it has one replica's core all the others wait. The JVM may be a user's, so this
 * names no class but ours and the binding's, and does nothing where it cannot be done.
 */
final class CompilerDirectives {
  /**
   * The first match counts. The loops over a step's rows do need that compiler. The last entry
   * keeps the rest of our code from bringing the excluded code in by inlining.
   */
  private static final String DIRECTIVES =
      """
      [{"match": ["dev/lockstep/strategy/internal/reduce/RowMerger.claim", "dev/lockstep/strategy/internal/reduce/RowMerger.place", "dev/lockstep/strategy/internal/weights/HostMatrix.*",
                  "dev/lockstep/tensor/internal/ops/DropoutMask.fill"], "c2": {"Exclude": false}},
       {"match": ["dev/lockstep/comm/*.*", "dev/lockstep/graph/*.*", "dev/lockstep/nn/*.*", "dev/lockstep/optim/*.*",
                  "dev/lockstep/strategy/*.*", "dev/lockstep/tensor/*.*", "dev/lockstep/train/*.*",
                  "dev/lockstep/data/Batch*.*", "dev/lockstep/data/Dataset*.*", "dev/lockstep/data/ColumnDataset*.*",
                  "dev/lockstep/data/StoredColumn.gather", "dev/lockstep/data/internal/BatchReader*.*",
                  "dev/lockstep/internal/Timeline*.*", "dev/lockstep/model/*.finish",
                  "org/bytedeco/pytorch/*.*"],
        "c2": {"Exclude": true}},
       {"match": "dev/lockstep/*.*", "c2": {"inline": ["-dev/lockstep/tensor/*.*", "-dev/lockstep/data/*.read"]}}]
      """;

  /** Some of these turn the quick compiler off, which would leave that code to the interpreter. */
  private static final Pattern OWN_CHOICE =
      Pattern.compile(
          "-XX:[+-]?(Compile(Command|Only|rDirectives)|CompilationMode|Tiered(Compilation|StopAtLevel)).*");

  private static boolean tried;

  private CompilerDirectives() {}

  static synchronized void addOnce() {
    if (tried) {
      return;
    }
    tried = true;
    try {
      if (!instructsCompilers(ManagementFactory.getRuntimeMXBean().getInputArguments())) {
        add();
      }
    } catch (IOException | JMException | JMRuntimeException | SecurityException | LinkageError e) {
      // Another kind of JVM, or one without its management modules. Only speed depends on it.
    }
  }

  /** Such a JVM, as the command's is, stays as it was started. */
  static boolean instructsCompilers(List<String> options) {
    return options.stream().anyMatch(OWN_CHOICE.asMatchPredicate());
  }

  static void add() throws IOException, JMException {
    Path file = Files.createTempFile("lockstep-directives", ".json");
    try {
      Files.writeString(file, DIRECTIVES);
      ManagementFactory.getPlatformMBeanServer()
          .invoke(
              new ObjectName("com.sun.management:type=DiagnosticCommand"),
              "compilerDirectivesAdd",
              new Object[] {new String[] {"\"" + file + "\""}},
              new String[] {String[].class.getName()});
    } finally {
      Files.delete(file);
    }
  }
}
