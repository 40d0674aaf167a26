package dev.lockstep.cli;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.launch.internal.Console;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.RankMain;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    description = "Runs a Java main class as every rank of a job.",
    sortOptions = false)
final class RunCommand implements Runnable {
  @Mixin UserClasses classes;

  @Option(
      names = "--ship",
      paramLabel = "PATH",
      description = "A file or folder, under this one, for hosts that lack it; may be repeated.")
  List<Path> shipped = new ArrayList<>();

  @Option(
      names = "--logs",
      paramLabel = "DIR",
      description = "Where each rank's log goes; by default a new folder under runs/.")
  @Nullable Path logs;

  @Mixin LaunchFlags launch;

  @Parameters(index = "0", paramLabel = "MAIN")
  String mainClass;

  @Parameters(index = "1..*", paramLabel = "ARGS")
  List<String> arguments = new ArrayList<>();

  @Override
  public void run() {
    for (Path path : shipped) {
      Require.that(Files.exists(path), "--ship: there is nothing at " + path);
      String why = "since that is how the program will find it on other hosts";
      Require.that(!path.isAbsolute(), "--ship takes a relative path, " + why + ", not " + path);
    }
    ClassLoader loader = classes.loader();
    Method main = RankMain.find(mainClass, loader);
    Optional<Plan> plan = launch.plan(0);
    if (plan.isEmpty()) {
      beRank(main, loader);
      return;
    }
    List<String> options = Launching.jvmOptions();
    Program program =
        new Program(mainClass, classes.all(), options, shipped, List.of(), paths -> arguments);
    Path folder =
        logs != null
            ? logs
            : RunFolder.fresh(main.getDeclaringClass().getSimpleName()).resolve(RunFolder.LOGS);
    try (Console console = new Console(folder)) {
      Launching.supervise(plan.get(), program, console, Optional::empty);
    }
  }

  /** As {@code java} would: it ends when the last of the program's threads does. */
  private void beRank(Method main, ClassLoader loader) {
    Variables.override(launch.variables());
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    Thread.currentThread().setContextClassLoader(loader);
    RankMain.invoke(main, arguments.toArray(String[]::new));
    try {
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (!thread.isDaemon() && !before.contains(thread)) {
          thread.join();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
