package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Hosts;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.Mpi;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.launch.internal.RemoteShell;
import dev.lockstep.launch.internal.Shell;
import dev.lockstep.launch.internal.Ssh;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say where a job's processes run, and how they meet. */
final class LaunchFlags {
  @Option(
      names = "--procs",
      paramLabel = "P",
      description = "Processes in all; by default one for each slot of the hosts.")
  @Nullable Integer procs;

  @Option(
      names = "--hosts",
      paramLabel = "a:2,b:2",
      description = "Hosts, and how many processes each takes.")
  @Nullable String hosts;

  @Option(
      names = {"--hostfile", "--host-file"},
      paramLabel = "FILE",
      description = "The same from a file, with a host on each line.")
  @Nullable Path hostFile;

  @Option(
      names = "--launcher",
      paramLabel = "ssh|mpi",
      description = "How to reach the hosts; by default ssh.")
  @Nullable String launcher;

  @Option(
      names = "--launcher-program",
      paramLabel = "PROGRAM",
      description = "In place of ssh or mpirun, such as mpiexec.mpich.")
  @Nullable String program;

  @Option(
      names = "--launcher-option",
      paramLabel = "WORD",
      description = "One more argument for ssh or mpirun; may be repeated.")
  List<String> options = new ArrayList<>();

  @Option(
      names = "--env",
      paramLabel = "NAME[=VALUE]",
      description = "A variable for every process; without a value, this one's.")
  List<String> environment = new ArrayList<>();

  @Option(names = "--coordinator", paramLabel = "HOST:PORT", description = "Where rank 0 listens.")
  @Nullable String coordinator;

  @Option(
      names = "--advertise",
      paramLabel = "INTERFACE",
      description =
          "The interface or address that peers should use; of a list, each host takes the first that it has.")
  @Nullable String advertise;

  @Option(
      names = "--start-timeout",
      paramLabel = "DURATION",
      description = "How long hosts may take to answer, and ranks to meet; by default 60s.")
  @Nullable String startTimeout;

  @Option(
      names = "--max-restarts",
      paramLabel = "N",
      description = "Restart from the last checkpoint after a failure, so many times.")
  @Nullable Integer maxRestarts;

  @Option(
      names = "--min-procs",
      paramLabel = "P",
      description = "Go on from memory without lost ranks, while so many are left.")
  @Nullable Integer minProcs;

  @Option(
      names = "--discovery-script",
      paramLabel = "FILE",
      description = "A program that prints the hosts that are available now.")
  @Nullable Path discovery;

  /** This process's variables, with what the flags say on top. */
  Variables variables() {
    Variables variables = Variables.ofProcess();
    if (coordinator != null) {
      RendezvousPoint.At address = parsed("--coordinator", coordinator, RendezvousPoint.At::parse);
      variables = variables.with(Variables.COORDINATOR, address.toString());
    }
    if (advertise != null) {
      variables = variables.with(Variables.ADVERTISE, advertise);
    }
    if (minProcs != null) {
      variables =
          variables.with(
              Variables.MIN_PROCS,
              Integer.toString(Require.positive("--min-procs", minProcs.intValue())));
    }
    if (startTimeout != null) {
      Duration timeout = parsed("--start-timeout", startTimeout, Durations::parse);
      Require.that(timeout.toSeconds() >= 1, "--start-timeout must be at least 1 s");
      variables = variables.with(Variables.START_TIMEOUT, startTimeout);
    }
    return variables;
  }

  boolean restarts() {
    return (maxRestarts != null && maxRestarts > 0) || minProcs != null || discovery != null;
  }

  /** Empty if this process is itself a rank: the only one, or one that another launcher started. */
  Optional<Plan> plan(int usualProcs) {
    return plan(ClusterEnvironments.detect(variables(), Path.of("")), usualProcs);
  }

  /** As {@link #plan(int)}, for a process whose place is known. */
  Optional<Plan> plan(Placement placement, int usualProcs) {
    Variables variables = variables();
    int count = procs == null ? 0 : Require.positive("--procs", procs.intValue());
    List<Hosts.Host> named = namedHosts();
    boolean starts =
        !named.isEmpty()
            || launcher != null
            || discovery != null
            || (maxRestarts != null && maxRestarts > 0);
    if (placement.size() > 1 || RankMain.isLaunched()) {
      String place = " has started this as rank " + placement.rank() + " of " + placement.size();
      String advice =
          ", so it cannot start or restart processes itself. Leave out --procs, --hosts and the like, or that launcher.";
      boolean agrees = !starts && (count == 0 || count == placement.size());
      Require.that(agrees, placement.starter() + place + advice);
      Require.that(
          minProcs == null || minProcs <= placement.size(),
          placement.starter() + place + ", so --min-procs cannot be " + minProcs);
      return Optional.empty();
    }
    List<Hosts.Host> oar =
        named.isEmpty() && discovery == null ? Hosts.ofOar(variables) : List.of();
    boolean counted = count > 0 || !named.isEmpty() || discovery != null || oar.size() > 1;
    Plan plan =
        new Plan(
            oar.isEmpty() ? named : oar,
            counted ? count : usualProcs,
            Objects.requireNonNullElse(minProcs, 0),
            maxRestarts(),
            discovery,
            launcher(variables),
            environment(),
            variables);
    return plan.isDistributed() || starts || minProcs != null || !environment.isEmpty()
        ? Optional.of(plan)
        : Optional.empty();
  }

  /** For trainers on this host, with so many more processes beside them. */
  Plan localPlan(Placement placement, int more) {
    Require.that(
        Stream.of(hosts, hostFile, discovery, minProcs).allMatch(Objects::isNull)
            && placement.size() == 1,
        "--ps and --evaluator are for one machine, with no other launcher. On several hosts, list the tasks in TF_CONFIG or --ps_hosts.");
    int count = more + (procs == null ? 1 : Require.positive("--procs", procs.intValue()));
    Variables all = variables();
    return new Plan(List.of(), count, 0, maxRestarts(), null, launcher(all), environment(), all);
  }

  private int maxRestarts() {
    return maxRestarts != null
        ? (int) Require.atLeast("--max-restarts", maxRestarts, 0)
        : restarts() ? Plan.ELASTIC_RESTARTS : 0;
  }

  private List<Hosts.Host> namedHosts() {
    Require.that(hosts == null || hostFile == null, "give --hosts or --hostfile, not both");
    if (hosts == null) {
      return hostFile == null ? List.of() : Hosts.read(hostFile);
    }
    List<Hosts.Host> listed = parsed("--hosts", hosts, Hosts::parse);
    Require.that(!listed.isEmpty(), "--hosts names no host");
    return listed;
  }

  private RemoteShell launcher(Variables variables) {
    if ("mpi".equals(launcher)) {
      return new Mpi(Objects.requireNonNullElse(program, "mpirun"), options);
    }
    Require.that(
        launcher == null || launcher.equals("ssh"),
        "--launcher is ssh or mpi, not " + Spelling.quote(String.valueOf(launcher)));
    boolean oar =
        launcher == null && !Hosts.ofOar(variables).isEmpty() && Shell.find("oarsh").isPresent();
    return new Ssh(Objects.requireNonNullElse(program, oar ? "oarsh" : "ssh"), options);
  }

  private IntFunction<Map<String, String>> environment() {
    Map<String, String> given = new HashMap<>();
    for (String assignment : environment) {
      String[] parts = assignment.split("=", 2);
      String value = parts.length == 2 ? parts[1] : System.getenv(parts[0]);
      if (value == null) {
        String flag = "--env " + Spelling.printable(assignment);
        throw new BadInputException(flag + ": that variable is not set here; give it a value");
      }
      given.put(parts[0], value);
    }
    Map<String, String> checked = Plan.checked(given);
    return rank -> checked;
  }

  static <T> T parsed(String flag, String text, Function<String, T> parse) {
    try {
      return parse.apply(text);
    } catch (BadInputException e) {
      throw new BadInputException(flag + ": " + e.getMessage(), e);
    }
  }
}
