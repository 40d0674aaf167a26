package dev.lockstep.cli;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.Reduction;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.CacheFolder;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Versions;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.launch.internal.Shell;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "doctor",
    description =
        "Prints what Lockstep detects here, and tries an all-reduce: between two processes, or on the hosts given.",
    sortOptions = false)
final class DoctorCommand extends Subcommand {
  @Mixin LaunchFlags launch;

  @Override
  public void run() {
    PrintWriter out = out();
    Variables variables = launch.variables();
    Placement placement = ClusterEnvironments.detect(variables, Path.of(""));
    if (placement.rank() == 0 && !RankMain.isLaunched()) {
      describe(variables, placement, out);
    } else if (!RankMain.isLaunched()) {
      out.printf("%-11s%s%n", "placement", placement);
    }
    Optional<Plan> plan = launch.plan(2);
    if (plan.isEmpty()) {
      allReduce(variables, out);
      return;
    }
    Launching.briefly(plan.get(), List.of(), paths -> List.of("doctor"));
  }

  private static void describe(Variables variables, Placement placement, PrintWriter out) {
    Map<String, String> versions = Versions.all();
    Map<String, Object> lines = new LinkedHashMap<>();
    lines.put("lockstep", versions.get("lockstep") + ", on Java " + versions.get("java"));
    lines.put("libtorch", versions.get("libtorch") + ", with " + Libtorch.blas());
    lines.put(
        "host",
        Addresses.hostName()
            + ", which resolves to "
            + names(
                Addresses.resolve(Addresses.hostName()).stream().map(InetAddress::getHostAddress)));
    lines.put("addresses", names(Addresses.outward().stream().map(InetAddress::getHostAddress)));
    lines.put("cores", Cores.usable() + " usable");
    CudaDriver.Survey gpus = CudaDriver.survey();
    lines.put(
        "gpus",
        names(gpus.cards().stream().map(Object::toString))
            + (gpus.obstacle().isEmpty() ? "" : "; " + gpus.obstacle()));
    lines.put("placement", placement);
    ClusterEnvironments.advice(variables).ifPresent(advice -> lines.put("advice", advice));
    lines.put(
        "launchers",
        names(
            Stream.of("ssh", "mpirun", "srun", "oarsh", "torchrun")
                .filter(program -> Shell.find(program).isPresent())));
    lines.put("cache", CacheFolder.of(variables.all()));
    lines.forEach((name, value) -> out.printf("%-11s%s%n", name, value));
  }

  private static void allReduce(Variables variables, PrintWriter out) {
    try (Group ranks = Group.join(variables, Path.of(""));
        Scope scope = Scope.open()) {
      double sum = ranks.allReduce(Tensor.scalar(ranks.rank() + 1), Reduction.SUM).item();
      if (sum != ranks.size() * (ranks.size() + 1) / 2.0) {
        throw new LockstepException("the all-reduce of 1 to " + ranks.size() + " gave " + sum);
      }
      if (ranks.rank() == 0) {
        ranks
            .members()
            .forEach(
                member ->
                    out.printf(
                        "%-11s%s, at %s, on the CPUs %s%n",
                        "rank " + member.rank(), member.host(), member.address(), member.cpus()));
        ranks
            .session()
            .oversubscription()
            .ifPresent(news -> out.printf("%-11s%s%n", "warning", news));
        out.printf("%-11s%s%n", "all-reduce", "ok, among " + Spelling.count(ranks.size(), "rank"));
      }
    }
  }

  private static String names(Stream<String> names) {
    String joined = names.collect(Collectors.joining(", "));
    return joined.isEmpty() ? "none" : joined;
  }
}
