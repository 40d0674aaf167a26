package dev.lockstep.launch.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Affinity;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.agent.Agent;
import dev.lockstep.tensor.internal.loading.ExitGuard;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;

/**
 * What an agent starts: it takes the rank's cores, runs the program's {@code main}, and reports.
 */
public final class RankMain {
  private static final Duration PARENT_PERIOD = Duration.ofMillis(500);

  private static volatile boolean pinned;

  private RankMain() {}

  /**
   * Takes the two folders of {@link PathMapping#use}, the program's main class and its arguments.
   */
  public static void main(String[] arguments) {
    PathMapping.use(arguments[0], arguments[1]);
    Variables variables = Variables.ofProcess();
    int before = Affinity.allowed().size();
    Affinity.takeShare(
        variables.count(Variables.LOCAL_RANK, 0), variables.count(Variables.LOCAL_SIZE, 1));
    pinned = Affinity.allowed().size() < before;
    long agent = variables.count(Agent.PID_VARIABLE, 1);
    Daemons.start(
        "parent",
        () -> {
          while (ProcessHandle.current().parent().map(ProcessHandle::pid).orElse(0L) == agent) {
            Daemons.pause(PARENT_PERIOD);
          }
          ExitGuard.beforeExit();
          Runtime.getRuntime().halt(1);
        });
    try {
      Method main = find(arguments[2], ClassLoader.getSystemClassLoader());
      invoke(main, Arrays.copyOfRange(arguments, 3, arguments.length));
    } catch (RuntimeException | Error e) {
      System.exit(report(e));
    }
  }

  /** Whether this process is one that our launcher started, and so reports to it. */
  public static boolean isLaunched() {
    return System.getenv(Agent.REPORT_VARIABLE) != null;
  }

  /** Under our launcher it is the agent's, which is removed however the job ends. */
  public static Path temporaryFolder() {
    return isLaunched()
        ? Path.of(System.getenv(Agent.REPORT_VARIABLE)).resolveSibling("")
        : Path.of(System.getProperty("java.io.tmpdir"));
  }

  /** This process's share of the cores of a host that has so many of the job's processes. */
  public static int cores(int processes) {
    int allowed =
        pinned ? Affinity.allowed().size() : Runtime.getRuntime().availableProcessors() / processes;
    return Cores.usable(Math.max(1, allowed), processes);
  }

  /** Leaves the launcher word of a failure, and returns the exit status for it. */
  public static int report(Throwable thrown) {
    Variables variables = Variables.ofProcess();
    int rank = variables.count(Variables.RANK, 0);
    boolean alone = variables.count(Variables.WORLD_SIZE, 1) == 1;
    Failure failure =
        Failure.of(
            thrown, rank, alone ? "" : "rank " + rank + " on " + variables.text(Variables.HOST));
    leave(failure.toJson().toString().getBytes(StandardCharsets.UTF_8));
    return failure.kind().exitStatus();
  }

  /** Finds {@code main} without running any of the class's code. */
  public static Method find(String name, ClassLoader loader) {
    try {
      Method main = Class.forName(name, false, loader).getMethod("main", String[].class);
      Require.that(
          Modifier.isStatic(main.getModifiers()), name + " has a main method that is not static");
      main.setAccessible(true);
      return main;
    } catch (ClassNotFoundException e) {
      throw new BadInputException(
          "there is no class " + Spelling.quote(name) + " on the class path", e);
    } catch (NoSuchMethodException e) {
      throw new BadInputException(name + " has no public static void main(String[])", e);
    } catch (LinkageError e) {
      throw new BadInputException("cannot load " + name + ": " + e, e);
    }
  }

  /** Throws what {@code main} throws, a checked exception as the cause of one of ours. */
  public static void invoke(Method main, String[] arguments) {
    try {
      main.invoke(null, (Object) arguments);
    } catch (InvocationTargetException e) {
      throw unchecked(requireNonNull(e.getCause()));
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  static LockstepException unchecked(Throwable thrown) {
    return thrown instanceof LockstepException ours
        ? ours
        : new LockstepException(thrown.toString(), thrown);
  }

  static void leave(byte[] report) {
    Path file = Path.of(requireNonNull(System.getenv(Agent.REPORT_VARIABLE)));
    Disk.writing(file, () -> Files.write(file, report));
  }

  static Optional<Failure> failureIn(byte[] report) {
    try {
      return Optional.ofNullable(Json.MAPPER.readValue(report, Failure.class));
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
