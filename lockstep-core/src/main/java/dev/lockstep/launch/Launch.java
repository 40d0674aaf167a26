package dev.lockstep.launch;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Hosts;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.Communicator;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.Call;
import dev.lockstep.launch.internal.ClassPath;
import dev.lockstep.launch.internal.Console;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.RemoteShell;
import dev.lockstep.launch.internal.Supervision;
import dev.lockstep.launch.internal.agent.Scratch;
import dev.lockstep.model.internal.files.WeightFiles;
import dev.lockstep.nn.Module;
import dev.lockstep.train.History;
import dev.lockstep.train.Trainer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Runs a function, or a fit, in child JVMs on this host or others. Immutable; each call starts new
 * processes, and leaves none. They get this JVM's class path, and their own cores.
 *
 * <pre>{@code
 * List<Double> sums = Launch.builder().procs(2).build().run(rank ->
 *     rank.communicator().allReduce(Tensor.scalar(1), Reduction.SUM).item());
 * }</pre>
 */
public final class Launch {
  private record ProcessRank(Communicator communicator, Map<String, Object> config)
      implements Rank {
    @Override
    public void println(String line) {
      System.err.println(line);
    }
  }

  private final Plan plan;
  private final Map<String, Object> config;
  private final SetUp setUp;
  private final List<String> jvmOptions;
  private final List<Path> classPath;
  private final @Nullable Path logs;

  private Launch(Builder builder) {
    plan = builder.plan();
    int given = builder.environments.size();
    String ranks = Spelling.count(plan.ranks(), "rank");
    Require.that(
        given == 0 || given == plan.ranks(),
        "there are " + Spelling.count(given, "environment") + " for " + ranks);
    config = builder.config;
    setUp = builder.setUp;
    jvmOptions = builder.jvmOptions;
    classPath = builder.classPath;
    logs = builder.logs;
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Returns every rank's result, in rank order. If any rank fails, it throws the first cause. */
  public <T extends @Nullable Object> List<T> run(RankFunction<T> function) {
    return inScratch(folder -> run(function, function.getClass(), folder));
  }

  /**
   * Trains from {@code model}'s weights as they are now, and leaves the trained ones in it. The
   * data is read once, here, and sent to every host, so a random transform is drawn only once.
   *
   * @param trainer is called on every rank, and must build the same kind of model
   */
  public History fit(RankFunction<Trainer.Builder> trainer, Module model, Dataset train) {
    return train(trainer, model, train, null);
  }

  /** As {@link #fit(RankFunction, Module, Dataset)}, with validation. */
  public History fit(
      RankFunction<Trainer.Builder> trainer, Module model, Dataset train, Dataset validation) {
    return train(trainer, model, train, validation);
  }

  private History train(
      RankFunction<Trainer.Builder> trainer,
      Module model,
      Dataset train,
      @Nullable Dataset validation) {
    Call.serialise(trainer, "the trainer's function");
    return inScratch(
        folder -> {
          RemoteFit fit = RemoteFit.stage(trainer, model, train, validation, folder.resolve("in"));
          History history = run(fit, trainer.getClass(), folder).get(0);
          WeightFiles.load(folder.resolve("out").resolve(RemoteFit.TRAINED), model);
          return history;
        });
  }

  @SuppressWarnings("unchecked") // The ranks ran a function of this type.
  private <T extends @Nullable Object> List<T> run(
      RankFunction<T> function, Class<?> origin, Path folder) {
    Path in = folder.resolve("in");
    Path out = folder.resolve("out");
    byte[] call = call(function, setUp, config).serialised();
    Disk.publish(in.resolve("call"), draft -> Files.write(draft, call));
    List<Path> entries =
        classPath.isEmpty() ? ClassPath.of(origin, folder.resolve("classes")) : classPath;
    ClassPath.check(entries, origin);
    Function<Program.Paths, List<String>> arguments =
        paths -> List.of(paths.of(in.resolve("call")), paths.of(in), paths.of(out));
    Program program =
        new Program(
            Call.class.getName(), entries, jvmOptions, List.of(in), List.of(out), arguments);
    Path logFolder =
        logs != null ? logs : folder.resolveSibling("lockstep-logs-" + UUID.randomUUID());
    List<T> results = new ArrayList<>();
    try (Console console = new Console(logFolder)) {
      for (byte[] result : new Supervision(plan, program, console, Optional::empty).run(() -> {})) {
        Require.that(
            result.length > 0, "rank " + results.size() + " exited before its function returned");
        results.add((T) Call.deserialise(result, origin.getClassLoader()));
      }
    }
    if (logs == null) {
      Disk.deleteFolder(logFolder);
    }
    return Collections.unmodifiableList(results);
  }

  private static <T> T inScratch(Function<Path, T> work) {
    try (Scratch scratch = Scratch.create()) {
      Files.createDirectory(scratch.folder().resolve("in"));
      Files.createDirectory(scratch.folder().resolve("out"));
      return work.apply(scratch.folder());
    } catch (IOException e) {
      throw new LockstepException("cannot make a temporary folder: " + e, e);
    }
  }

  private static Call call(RankFunction<?> function, SetUp setUp, Map<String, Object> config) {
    return new Call(
        world -> {
          Rank rank = new ProcessRank(world, config);
          setUp.run(rank);
          return function.apply(rank);
        });
  }

  /** Collects a launch's settings. By default it is one process on this host. */
  public static final class Builder {
    private List<Hosts.Host> hosts = List.of();
    private int procs;
    private int minProcs;
    private int maxRestarts = -1;
    private Launcher launcher = Launcher.ssh();
    private Map<String, String> environment = Map.of();
    private List<Map<String, String>> environments = List.of();
    private Map<String, Object> config = Map.of();
    private SetUp setUp = rank -> {};
    private List<String> jvmOptions = List.of();
    private List<Path> classPath = List.of();
    private @Nullable Duration startTimeout;
    private @Nullable Path logs;

    private Builder() {}

    /** The ranks in all. By default one for each slot of the hosts. */
    public Builder procs(int procs) {
      this.procs = Require.positive("procs", procs);
      return this;
    }

    /** Such as {@code a:2,b:2}. If this host is among them, it has the first ranks. */
    public Builder hosts(String hosts) {
      this.hosts = Hosts.parse(hosts);
      Require.that(!this.hosts.isEmpty(), "the list of hosts is empty");
      return this;
    }

    /** By default {@link Launcher#ssh}. */
    public Builder launcher(Launcher launcher) {
      this.launcher = launcher;
      return this;
    }

    /** Variables for every rank, over those that it inherits. */
    public Builder environment(Map<String, String> variables) {
      environment = Plan.checked(variables);
      return this;
    }

    /** One map of variables for each rank, over those for all. */
    public Builder environment(List<Map<String, String>> byRank) {
      environments = byRank.stream().map(Plan::checked).toList();
      return this;
    }

    /**
     * Serialisable values that reach the set-up and the function on every rank, as {@link
     * Rank#config}.
     */
    public Builder config(Map<String, ?> config) {
      this.config = Collections.unmodifiableMap(new LinkedHashMap<>(config));
      return this;
    }

    public Builder setUp(SetUp setUp) {
      this.setUp = setUp;
      return this;
    }

    /** Such as {@code -Xmx4g}. This JVM's own are not passed on. */
    public Builder jvmOptions(String... options) {
      jvmOptions = List.of(options);
      return this;
    }

    /**
     * The ranks' jars and folders, which must include Lockstep's. By default those that the
     * function's class loader has, even inside a Spring Boot jar.
     */
    public Builder classPath(List<Path> entries) {
      classPath = List.copyOf(entries);
      return this;
    }

    /** How long hosts may take to answer, and ranks to meet. By default a minute. */
    public Builder startTimeout(Duration timeout) {
      startTimeout = timeout;
      return this;
    }

    /** Where each rank's log goes. By default a temporary folder, which only a failure leaves. */
    public Builder logs(Path folder) {
      logs = folder;
      return this;
    }

    /**
     * How often all ranks start again after a failure that is not the job's own fault. A trainer
     * with checkpoints then resumes. By default never, or with {@link #minProcs} ten times.
     */
    public Builder maxRestarts(int restarts) {
      maxRestarts = (int) Require.atLeast("the number of restarts", restarts, 0);
      return this;
    }

    /** Lets a restart go on without lost hosts, as long as this many ranks are left. */
    public Builder minProcs(int procs) {
      minProcs = Require.positive("min_procs", procs);
      return this;
    }

    public Launch build() {
      return new Launch(this);
    }

    private Plan plan() {
      int usualRestarts = minProcs > 0 ? Plan.ELASTIC_RESTARTS : 0;
      int restarts = maxRestarts >= 0 ? maxRestarts : usualRestarts;
      RemoteShell shell =
          launcher instanceof BuiltInLauncher ours ? ours.shell() : launcher::command;
      Variables variables = Variables.ofProcess();
      if (startTimeout != null) {
        variables = variables.with(Variables.START_TIMEOUT, startTimeout.toMillis() + "ms");
      }
      return new Plan(
          hosts,
          procs,
          minProcs,
          restarts,
          null,
          shell,
          byRank(environment, environments),
          variables);
    }

    private static IntFunction<Map<String, String>> byRank(
        Map<String, String> common, List<Map<String, String>> own) {
      return rank -> {
        Map<String, String> all = new HashMap<>(common);
        all.putAll(own.isEmpty() ? Map.of() : own.get(rank));
        return all;
      };
    }
  }
}
