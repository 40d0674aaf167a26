package dev.lockstep.cli;

import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.services.internal.data.DataWorker;
import dev.lockstep.services.internal.data.Registry;
import dev.lockstep.services.internal.data.ServiceFile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "data-service",
    description = "Prepares batches for trainers, job after job, until it is stopped.",
    sortOptions = false)
final class DataServiceCommand extends Subcommand {
  @Parameters(paramLabel = "CONFIG.json", description = "The file to write, which trainers read.")
  Path file;

  @Option(
      names = "--dispatchers",
      paramLabel = "D",
      description = "1, or one for each training rank.")
  int dispatchers = 1;

  @Option(
      names = "--dispatcher-side",
      paramLabel = "compute|training",
      description = "Whether dispatchers run here, or in the trainers.")
  String side = "compute";

  @Option(names = "--join", description = "Add workers to the service that has written the file.")
  boolean joins;

  @Mixin UserClasses classes;
  @Mixin LaunchFlags launch;

  @Override
  public void run() {
    Require.that(
        side.matches("compute|training"),
        "--dispatcher-side is compute or training, not " + Spelling.quote(side));
    Require.that(
        !launch.restarts(), "a data service restarts no workers; add new ones with --join");
    Variables variables = launch.variables();
    ClassLoader loader = classes.loader();
    Placement placement = ClusterEnvironments.detect(variables, Path.of(""));
    // The registry is this process, so that any worker can be lost. Only another launcher's rank 0
    // is both.
    int each =
        joins ? 0 : Math.max(1, Cores.usable() / Require.positive("--dispatchers", dispatchers));
    Optional<Plan> plan = launch.plan(placement, each * dispatchers);
    if (plan.isEmpty() && !joins && placement.size() == 1) {
      plan = Optional.of(launch.localPlan(placement, 0));
    }
    int workers = plan.map(Plan::ranks).orElse(placement.size());
    DataWorker worker = new DataWorker(() -> ServiceFile.read(file), file, variables, loader);
    boolean here = plan.map(Plan::isOnThisHost).orElse(placement.isOnOneHost());
    ServiceFile.Side where = ServiceFile.Side.valueOf(side.toUpperCase(Locale.ROOT));
    try (Registry registry =
            joins || placement.rank() > 0
                ? null
                : new Registry(file, workers, here, dispatchers, where, Token.random(), variables);
        Signals signals =
            Signals.trap(registry == null ? name -> worker.leave() : name -> registry.stop())) {
      if (registry != null) {
        String serving =
            registry.file().addresses().get(0) + " with " + Spelling.count(workers, "worker");
        show(Notice.info("serving at " + serving + "; trainers take --data-service " + file));
      }
      if (plan.isEmpty()) {
        worker.run();
      } else {
        startWorkers(plan.get(), registry);
      }
    }
  }

  private void startWorkers(Plan plan, @Nullable Registry registry) {
    Require.that(ServiceFile.read(file).isPresent(), "there is no file " + file);
    Program.RankRoles rankRoles =
        new Program.RankRoles(
            Collections.nCopies(plan.ranks(), "a data worker"),
            IntStream.range(0, plan.ranks()).boxed().collect(Collectors.toSet()));
    Program program =
        new Program(
            Main.class.getName(),
            classes.all(),
            Launching.jvmOptions(),
            List.of(file),
            List.of(),
            paths -> List.of("data-service", "--join", "--", paths.of(file)),
            rankRoles,
            true);
    Predicate<String> applies = reason -> registry != null && registry.stopsWithin(Duration.ZERO);
    Launching.briefly(plan, program, () -> Optional.of("the service's end").filter(applies));
    // All of ours may have died, but others can still join.
    while (registry != null && !registry.stopsWithin(Duration.ofMinutes(1))) {
      LoggerFactory.getLogger(DataServiceCommand.class).debug("none of the first workers is left");
    }
  }
}
