package dev.lockstep.cluster.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Slurm's steps, and its notations for hosts and tasks. */
final class Slurm {
  private static final int MOST_HOSTS = 65_536;
  private static final Pattern NAME = Pattern.compile("(?:[^\\[\\],\\s]++|\\[[^\\[\\]]*+\\])++");
  private static final Pattern GROUP = Pattern.compile("([^\\[]*+)\\[([^\\]]*+)\\]");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,18})(?:-(\\d{1,18}))?");
  private static final Pattern TASKS = Pattern.compile("(\\d{1,9})(?:\\(x(\\d{1,9})\\))?");

  /** Below the ports that Linux hands out by itself, and those of Kubernetes and torchrun. */
  private static final int FIRST_PORT = 15_000;

  private static final int PORTS = 13_999;

  /** The ids of the steps that Slurm makes by itself, such as that of salloc's shell. */
  private static final Pattern SPECIAL_STEP = Pattern.compile("42949672\\d\\d|-\\d+");

  /** In the command line of a batch script, or of the daemon above it. */
  private static final Pattern BATCH = Pattern.compile("/slurm_script|slurmstepd: \\[\\d+\\.b");

  private Slurm() {}

  /**
   * Whether every task of a step runs this process's command. The variables cannot tell: whatever
   * is started from {@code srun --pty bash} inherits them, be it a command, a step or a batch job.
   */
  static boolean isStep(Variables variables) {
    String id = variables.text("SLURM_STEP_ID");
    if (SPECIAL_STEP.matcher(id).matches()
        || !(variables.has("SLURM_STEP_NUM_TASKS")
            || (!id.isEmpty() && variables.has("SLURM_PROCID")))) {
      return false;
    }
    String task = variables.text("SLURM_TASK_PID");
    return !variables.text("SLURM_PROCID").equals("0")
        || !task.matches("\\d+")
        || !(isBatchScript(task) || (variables.has("SLURM_PTY_PORT") && wasTypedInto(task)));
  }

  private static boolean isBatchScript(String task) {
    List<String> status = status(task);
    return !status.isEmpty()
        && Stream.of(task, status.get(1))
            .anyMatch(pid -> BATCH.matcher(Cores.read(Path.of("/proc", pid, "cmdline"))).find());
  }

  /** Only an interactive shell gives a command a process group of its own on its terminal. */
  private static boolean wasTypedInto(String task) {
    List<String> own = status("self");
    return !own.isEmpty() && !own.get(4).equals("0") && !own.get(2).equals(task);
  }

  /** A process's state, parent, group, session and terminal; empty if it cannot be seen. */
  private static List<String> status(String pid) {
    String text = Cores.read(Path.of("/proc", pid, "stat"));
    return text.isEmpty()
        ? List.of()
        : List.of(text.substring(text.lastIndexOf(')') + 2).split(" ", -1));
  }

  /** Expands a list such as {@code login,gpu[01-03,7]}, as {@code scontrol show hostnames} does. */
  static List<String> hosts(String list) {
    Matcher names = NAME.matcher(list);
    String rest = names.replaceAll("");
    Require.that(
        rest.matches("[,\\s]*") && !rest.equals(list),
        Spelling.quote(list) + " is not a list of hosts");
    List<String> hosts = new ArrayList<>();
    for (names.reset(); names.find(); ) {
      hosts.addAll(expand(names.group()));
      requireFew(hosts.size());
    }
    return hosts;
  }

  /** Expands {@code 2(x3),1} to 2, 2, 2, 1. */
  static List<Integer> tasksPerNode(String list) {
    List<Integer> tasks = new ArrayList<>();
    for (String part : list.split(",", -1)) {
      Matcher run = TASKS.matcher(part);
      Require.that(
          run.matches(), Spelling.quote(list) + " is not a list of task counts, such as 2(x3),1");
      int nodes = run.group(2) == null ? 1 : Integer.parseInt(run.group(2));
      requireFew((long) tasks.size() + nodes);
      tasks.addAll(Collections.nCopies(nodes, Integer.parseInt(run.group(1))));
    }
    return tasks;
  }

  /** Neighbouring jobs, and the steps of one job, get different ports. */
  static int port(String job, String step) {
    String given = Spelling.quote(job) + " and " + Spelling.quote(step);
    Require.that(
        (job + "." + step).matches("\\d{1,15}\\.\\d{1,15}"),
        "SLURM_JOB_ID and SLURM_STEP_ID must be numbers, not " + given);
    return FIRST_PORT + (int) ((Long.parseLong(job) * 101 + Long.parseLong(step)) % PORTS);
  }

  /** The last group changes fastest, and then the others from the first on. */
  private static List<String> expand(String name) {
    if (!name.contains("[")) {
      return List.of(name);
    }
    Require.that(name.endsWith("]"), Spelling.quote(name) + " has text after its last bracket");
    List<List<String>> groups = new ArrayList<>();
    for (Matcher group = GROUP.matcher(name); group.find(); ) {
      groups.add(numbered(group.group(1), group.group(2)));
    }
    List<String> prefixes = List.of("");
    for (List<String> group : groups.subList(0, groups.size() - 1)) {
      List<String> before = prefixes;
      requireFew((long) before.size() * group.size());
      prefixes =
          group.stream().flatMap(part -> before.stream().map(prefix -> prefix + part)).toList();
    }
    List<String> last = groups.get(groups.size() - 1);
    requireFew((long) prefixes.size() * last.size());
    return prefixes.stream().flatMap(prefix -> last.stream().map(part -> prefix + part)).toList();
  }

  /** A range's low bound sets the padding. */
  private static List<String> numbered(String prefix, String ranges) {
    List<String> names = new ArrayList<>();
    for (String part : ranges.split(",", -1)) {
      Matcher range = RANGE.matcher(part);
      Require.that(range.matches(), Spelling.quote(part) + " is not a number or a range of hosts");
      long low = Long.parseLong(range.group(1));
      long high = range.group(2) == null ? low : Long.parseLong(range.group(2));
      Require.that(low <= high, "the range " + part + " runs backwards");
      requireFew(names.size() + high - low + 1);
      String format = "%s%0" + range.group(1).length() + "d";
      LongStream.rangeClosed(low, high)
          .forEach(number -> names.add(String.format(Locale.ROOT, format, prefix, number)));
    }
    return names;
  }

  private static void requireFew(long hosts) {
    Require.that(hosts <= MOST_HOSTS, "it names more than " + MOST_HOSTS + " hosts");
  }
}
