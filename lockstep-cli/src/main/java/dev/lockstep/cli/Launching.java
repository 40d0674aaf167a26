package dev.lockstep.cli;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Signals;
import dev.lockstep.launch.internal.ClassPath;
import dev.lockstep.launch.internal.Console;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.Supervision;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the commands that start ranks have in common. */
final class Launching {
  /** How the JVMs of this command's ranks compile. */
  enum Compilation {
    /** It takes the rank's own core while all others wait, so it does less, and sooner. */
    OF_RANKS("-XX:CompileThresholdScaling=0.5 -XX:C1MaxInlineLevel=1"),
    /** Messages pass through many small methods that each run a few times a step. */
    WITH_SERVERS("-XX:CompileThresholdScaling=0.1");

    private final String options;

    Compilation(String options) {
      this.options = options;
    }
  }

  private Launching() {}

  /** This JVM's own options, but for those that only one process can have. */
  static List<String> jvmOptions() {
    return ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(option -> !option.matches("-(agentlib:jdwp|Xrunjdwp).*"))
        .toList();
  }

  /**
   * Runs the ranks to their end. The first SIGINT or SIGTERM has them save and stop, as does {@code
   * otherReason}; a second SIGINT ends this process, and with it them.
   */
  static void supervise(
      Plan plan, Program program, Console console, Supplier<Optional<String>> otherReason) {
    AtomicReference<@Nullable String> reason = new AtomicReference<>();
    List<Signals> trapped = new ArrayList<>();
    Supplier<Optional<String>> stop =
        () -> {
          otherReason.get().ifPresent(other -> reason.compareAndSet(null, other));
          return Optional.ofNullable(reason.get());
        };
    Consumer<String> onSignal =
        name -> {
          if (name.equals(reason.getAndSet(name)) && name.equals("SIGINT")) {
            System.exit(130);
          }
        };
    try {
      new Supervision(plan, program, console, stop).run(() -> trapped.add(Signals.trap(onSignal)));
    } finally {
      trapped.forEach(Signals::close);
    }
  }

  /** This very command, as the ranks run it. */
  static Program command(
      List<Path> inputs,
      List<Path> outputs,
      Function<Program.Paths, List<String>> arguments,
      Program.RankRoles roles,
      Compilation compilation) {
    // The last of two flags counts, so the user's own come after ours.
    List<String> options = new ArrayList<>(List.of(compilation.options.split(" ")));
    options.addAll(jvmOptions());
    List<Path> classPath = ClassPath.ofLoader(Main.class.getClassLoader());
    return new Program(
        Main.class.getName(), classPath, options, inputs, outputs, arguments, roles, true);
  }

  /** Runs ranks of this command that write no files. Their logs are kept only if they fail. */
  static void briefly(
      Plan plan, List<Path> inputs, Function<Program.Paths, List<String>> arguments) {
    Program program =
        command(inputs, List.of(), arguments, Program.RankRoles.ALIKE, Compilation.OF_RANKS);
    briefly(plan, program, Optional::empty);
  }

  static void briefly(Plan plan, Program program, Supplier<Optional<String>> stop) {
    Path logs = Path.of(System.getProperty("java.io.tmpdir"), "lockstep-logs-" + UUID.randomUUID());
    try (Console console = new Console(logs)) {
      supervise(plan, program, console, stop);
    }
    Disk.deleteFolder(logs);
  }

  /**
   * A platform takes that file for the word of the process that it started, so no child may have
   * it.
   */
  static void unsetStatusFile() {
    String name = "TF_WRITE_WORKER_STATUS_FILE";
    if (System.getenv(name) != null && !com.sun.jna.Platform.isWindows()) {
      com.sun.jna.NativeLibrary.getProcess().getFunction("unsetenv").invokeInt(new Object[] {name});
    }
  }
}
