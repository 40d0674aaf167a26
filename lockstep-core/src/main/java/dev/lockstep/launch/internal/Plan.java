package dev.lockstep.launch.internal;

import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Hosts;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Where a job's ranks run, and what happens when one fails.
 *
 * @param hosts empty for this host alone, unless there is a discovery script
 * @param procs 0 for as many as the hosts have slots
 * @param minProcs 0 if every host is needed
 * @param environment each rank's variables, over those that it inherits
 * @param variables the launcher's own, of which ours are passed on
 */
public record Plan(
    List<Hosts.Host> hosts,
    int procs,
    int minProcs,
    int maxRestarts,
    @Nullable Path discovery,
    RemoteShell shell,
    IntFunction<Map<String, String>> environment,
    Variables variables) {
  /** How many restarts a job that may lose hosts gets, unless it says. */
  public static final int ELASTIC_RESTARTS = 10;

  public Plan {
    if (hosts.isEmpty() && discovery == null) {
      hosts = List.of(new Hosts.Host(Addresses.hostName(), 0));
    }
    int ranks = Hosts.ranks(Hosts.fill(hosts, procs));
    int asked = Math.max(procs, minProcs);
    String slots = "the hosts have only " + Spelling.count(ranks, "slot");
    String limit = procs > 0 && ranks >= procs ? "at most " + procs : slots;
    Require.that(
        discovery != null || ranks >= asked, asked + " processes were asked for, but " + limit);
  }

  /** A copy of variables that a process can have. */
  public static Map<String, String> checked(Map<String, String> variables) {
    for (Map.Entry<String, String> each : variables.entrySet()) {
      String fault = " cannot be the name of a variable, or its value holds a NUL";
      boolean valid = each.getKey().matches("[^=\\x00]+") && each.getValue().indexOf(0) < 0;
      Require.that(valid, Spelling.quote(each.getKey()) + fault);
    }
    return Map.copyOf(variables);
  }

  /** How many there are at first, unless a discovery script decides. */
  public int ranks() {
    return Hosts.ranks(Hosts.fill(hosts, procs));
  }

  public boolean isOnThisHost() {
    return discovery == null
        && hosts.stream().allMatch(host -> Addresses.isThisHost(host.bareName()));
  }

  /** For an elastic job. */
  int leastRanks() {
    return Math.max(1, minProcs);
  }

  public boolean isElastic() {
    return minProcs > 0 || discovery != null;
  }

  /** Whether there may ever be more than one rank. */
  public boolean isDistributed() {
    return discovery != null || ranks() > 1;
  }
}
