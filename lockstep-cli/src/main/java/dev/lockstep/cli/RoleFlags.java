package dev.lockstep.cli;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.TfConfig;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.launch.internal.RankMain;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The flags with which a platform gives a process its role. They are spelt as TensorFlow jobs get
 * them.
 */
final class RoleFlags {
  @Option(
      names = {"--worker_hosts", "--worker-hosts"},
      paramLabel = "HOST:PORT,...",
      description = "The tasks that train, in place of TF_CONFIG's.")
  @Nullable String workers;

  @Option(
      names = {"--ps_hosts", "--ps-hosts"},
      paramLabel = "HOST:PORT,...",
      description = "The parameter servers.")
  @Nullable String servers;

  @Option(
      names = {"--job_name", "--job-name"},
      paramLabel = "worker|ps",
      description = "The list that has this task.")
  @Nullable String jobName;

  @Option(
      names = {"--task_index", "--task-index"},
      paramLabel = "I",
      description = "This task's place in that list, from 0.")
  @Nullable String taskIndex;

  @Option(
      names = {"--eval_method", "--eval-method"},
      paramLabel = "all|separate|master|none",
      description = "Who validates; by default all trainers.")
  @Nullable String evalMethod;

  @Option(
      names = {"--distribute_strategy", "--distribute-strategy"},
      paramLabel = "STRATEGY",
      description = "In place of the job's cluster.strategy.")
  @Nullable String strategy;

  /** Empty for the default. */
  String strategy() {
    return Objects.requireNonNullElse(strategy, "");
  }

  EvalMethod evaluation() {
    return evalMethod == null || evalMethod.isEmpty()
        ? EvalMethod.ALL
        : EvalMethod.parse(evalMethod);
  }

  /** The roles for training, if a platform lists tasks. */
  Optional<Roles> roles(Variables variables) {
    return listed(variables).map(listed -> assign(listed, evaluationOf(listed)));
  }

  private EvalMethod evaluationOf(TfConfig listed) {
    boolean several =
        !listed.hosts(Roles.SERVER).isEmpty() && listed.hosts(Roles.WORKER).size() >= 2;
    boolean implied = several && given().isEmpty() && listed.hosts(Roles.EVALUATOR).isEmpty();
    return implied ? EvalMethod.SEPARATE : evaluation();
  }

  /** The roles for {@code evaluate}, which every task but the servers takes part in. */
  Optional<Roles> scorers(Variables variables) {
    return listed(variables).map(listed -> assign(listed, EvalMethod.ALL));
  }

  /** Under the default strategy, a separate evaluator is no part of the cluster. */
  ObjectNode toJson(Roles roles) {
    return roles.toJson(!strategy().isEmpty());
  }

  /** Those that are there, as arguments. */
  List<String> given() {
    Map<String, @Nullable String> all = new LinkedHashMap<>();
    all.put("worker_hosts", workers);
    all.put("ps_hosts", servers);
    all.put("job_name", jobName);
    all.put("task_index", taskIndex);
    all.put("eval_method", evalMethod);
    all.put("distribute_strategy", strategy);
    return all.entrySet().stream()
        .filter(flag -> flag.getValue() != null)
        .map(flag -> "--" + flag.getKey() + "=" + flag.getValue())
        .toList();
  }

  private Roles assign(TfConfig listed, EvalMethod method) {
    int index =
        listed.checkedIndex(
            jobName != null || workers != null ? "--job_name" : "TF_CONFIG's task.type",
            taskIndex != null ? "--task_index" : "TF_CONFIG's task.index");
    Roles roles = Roles.assign(listed, index, method);
    ClusterSection.resolve(
        "distribute_strategy", strategy(), roles.trainers().size(), roles.servers().size());
    return roles;
  }

  private Optional<TfConfig> listed(Variables variables) {
    // The ranks that a task starts, or that torchrun does, inherit its variable.
    boolean inherited =
        Stream.of(Variables.RANK, "RANK").anyMatch(variables::has) && workers == null;
    if (RankMain.isLaunched() || inherited) {
      return Optional.empty();
    }
    TfConfig platform = TfConfig.of(variables);
    boolean named = workers != null && !workers.isBlank();
    TfConfig listed =
        new TfConfig(
            named ? Map.of() : platform.cluster(),
            jobName == null || jobName.isEmpty() ? platform.type() : jobName,
            taskIndex == null || taskIndex.isEmpty() ? platform.index() : taskIndex);
    if (named) {
      listed = listed.with(Roles.WORKER, addresses("--worker_hosts", requireNonNull(workers)));
    }
    if (servers != null && !servers.isBlank()) {
      listed = listed.with(Roles.SERVER, addresses("--ps_hosts", servers));
    }
    if (listed.cluster().isEmpty()) {
      listed.requireOnlyTask();
      return Optional.empty();
    } else if (listed.cluster().values().stream().mapToInt(List::size).sum() == 1) {
      ClusterEnvironments.requireOnlyProcess(
          variables.with(TfConfig.VARIABLE, ""), named ? "--worker_hosts" : TfConfig.VARIABLE);
    }
    return Optional.of(listed);
  }

  private static List<RendezvousPoint.At> addresses(String flag, String text) {
    return Arrays.stream(text.split(",", -1))
        .map(String::strip)
        .filter(each -> !each.isEmpty())
        .map(each -> LaunchFlags.parsed(flag, each, RendezvousPoint.At::parse))
        .toList();
  }
}
