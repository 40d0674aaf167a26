package dev.lockstep.cli;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.training.JobRun;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import picocli.CommandLine.Option;

/**
 * The flags that add servers and an evaluator to the trainers that our launcher starts on one
 * machine.
 */
final class ExtraRoles {
  @Option(
      names = "--ps",
      paramLabel = "N",
      description = "Parameter servers to start on this host.")
  int servers;

  @Option(
      names = "--evaluator",
      description =
          "Start a process that validates from the checkpoints, in place of the trainers.")
  boolean evaluator;

  /** How many processes they add. */
  int count() {
    return (int) Require.atLeast("--ps", servers, 0) + (evaluator ? 1 : 0);
  }

  EvalMethod evaluation(EvalMethod asked) {
    Require.that(
        evaluator
            ? asked == EvalMethod.ALL || asked == EvalMethod.SEPARATE
            : asked != EvalMethod.SEPARATE,
        "--evaluator and --eval_method=separate go together, on one machine");
    return evaluator ? EvalMethod.SEPARATE : asked;
  }

  /** Those of one rank among {@code size}. */
  Roles roles(int rank, int size, EvalMethod asked) {
    return Roles.local(rank, size - count(), servers, evaluation(asked));
  }

  Launching.Compilation compilation() {
    return servers > 0 ? Launching.Compilation.WITH_SERVERS : Launching.Compilation.OF_RANKS;
  }

  List<String> arguments() {
    return evaluator ? List.of("--ps=" + servers, "--evaluator") : List.of("--ps=" + servers);
  }

  /** Checks the job against the ranks that are about to start, and says what each is. */
  Program.RankRoles rankRoles(Plan plan, JobRun run, EvalMethod asked) {
    if (count() == 0) {
      run.strategy(plan.isDistributed() ? 2 : 1, 0);
      return Program.RankRoles.ALIKE;
    }
    Roles roles = roles(0, plan.procs(), asked);
    int trainers = roles.trainers().size();
    String strategy = run.strategy(trainers, servers);
    Require.that(
        servers == 0 || ClusterSection.usesServers(strategy),
        "--ps starts servers, but cluster.strategy is " + strategy + ", which uses none");
    if (evaluator) {
      run.requireEvaluable();
    }
    int end = strategy.equals(ClusterSection.ASYNCHRONOUS) ? trainers : 1;
    return new Program.RankRoles(
        roles.tasks().stream().map(Roles.Task::toString).toList(),
        IntStream.range(1, end).boxed().collect(Collectors.toSet()));
  }
}
