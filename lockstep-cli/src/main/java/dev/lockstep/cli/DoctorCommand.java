package dev.lockstep.cli;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.Reduction;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.Member;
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
import java.net.InetAddress;
import java.nio.file.Path;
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
    Variables variables = launch.variables();
    Placement placement = ClusterEnvironments.detect(variables, Path.of(""));
    if (placement.rank() == 0 && !RankMain.isLaunched()) {
      describe(variables, placement);
    } else if (!RankMain.isLaunched()) {
      print("placement", placement);
    }
    Optional<Plan> plan = launch.plan(2);
    if (plan.isEmpty()) {
      allReduce(variables);
      return;
    }
    Launching.briefly(plan.get(), List.of(), paths -> List.of("doctor"));
  }

  private void describe(Variables variables, Placement placement) {
    Map<String, String> versions = Versions.all();

    print("lockstep", versions.get("lockstep") + ", on Java " + versions.get("java"));
    print("libtorch", versions.get("libtorch") + ", with " + Libtorch.blas());
    String host = Addresses.hostName();
    print("host", host + ", which resolves to " + addresses(Addresses.resolve(host)));
    print("addresses", addresses(Addresses.outward()));
    print("cores", Cores.usable() + " usable");
    CudaDriver.Survey gpus = CudaDriver.survey();
    String obstacle = gpus.obstacle().isEmpty() ? "" : "; " + gpus.obstacle();
    print("gpus", names(gpus.cards().stream().map(Object::toString)) + obstacle);
    print("placement", placement);
    ClusterEnvironments.advice(variables).ifPresent(advice -> print("advice", advice));
    Stream<String> launchers = Stream.of("ssh", "mpirun", "srun", "oarsh", "torchrun");
    print("launchers", names(launchers.filter(program -> Shell.find(program).isPresent())));
    print("cache", CacheFolder.of(variables.all()));
  }

  private void allReduce(Variables variables) {
    try (Group ranks = Group.join(variables, Path.of(""));
        Scope scope = Scope.open()) {
      Communicator world = () -> ranks;
      double sum = world.allReduce(Tensor.scalar(ranks.rank() + 1), Reduction.SUM).item();
      if (sum != ranks.size() * (ranks.size() + 1) / 2.0) {
        throw new LockstepException("the all-reduce of 1 to " + ranks.size() + " gave " + sum);
      }
      if (ranks.rank() == 0) {
        for (Member member : ranks.members()) {
          String place =
              member.host() + ", at " + member.address() + ", on the CPUs " + member.cpus();
          print("rank " + member.rank(), place);
        }
        ranks.session().oversubscription().ifPresent(news -> print("warning", news));
        print("all-reduce", "ok, among " + Spelling.count(ranks.size(), "rank"));
      }
    }
  }

  private void print(String name, Object value) {
    out().printf("%-11s%s%n", name, value);
  }

  private static String addresses(List<InetAddress> all) {
    return names(all.stream().map(InetAddress::getHostAddress));
  }

  private static String names(Stream<String> names) {
    String joined = names.collect(Collectors.joining(", "));
    return joined.isEmpty() ? "none" : joined;
  }
}
