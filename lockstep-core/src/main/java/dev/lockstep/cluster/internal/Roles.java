package dev.lockstep.cluster.internal;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which of a job's processes train, which hold parameters, and which evaluates.
 *
 * @param tasks the trainers, with their leader first, then the servers, then any evaluator
 */
public record Roles(List<Task> tasks, Task own, EvalMethod evaluation) {
  public static final String CHIEF = "chief";
  public static final String MASTER = "master";
  public static final String WORKER = "worker";
  public static final String SERVER = "ps";
  public static final String EVALUATOR = "evaluator";

  /**
   * With no address, a task is on this host and chooses its own port, or is an evaluator that
   * nobody lists.
   */
  public record Task(String type, int index, RendezvousPoint.@Nullable At address) {
    public boolean trains() {
      return !serves() && !evaluates();
    }

    public boolean serves() {
      return type.equals(SERVER);
    }

    public boolean evaluates() {
      return type.equals(EVALUATOR);
    }

    @Override
    public String toString() {
      return (serves() || type.equals(WORKER) ? type + " " + index : "the " + type)
          + (address == null ? "" : " at " + address);
    }
  }

  /**
   * Gives a platform's tasks their roles. {@code index} is this task's among those of its listed
   * type.
   */
  public static Roles assign(TfConfig listed, int index, EvalMethod method) {
    List<Task> training = new ArrayList<>();
    Stream.of(CHIEF, MASTER, WORKER).forEach(role -> training.addAll(tasksOf(listed, role)));
    Require.that(!training.isEmpty(), "the cluster lists no chief, master or worker");
    Require.that(
        listed.hosts(CHIEF).size() + listed.hosts(MASTER).size() <= 1,
        "cluster.chief and cluster.master may have one host between them");
    List<Task> evaluating = tasksOf(listed, EVALUATOR);
    Require.that(
        evaluating.size() <= 1, "cluster.evaluator may have one host, not " + evaluating.size());
    boolean unlisted = evaluating.isEmpty() && listed.type().equals(EVALUATOR);
    boolean kept = unlisted || !evaluating.isEmpty();
    if (unlisted) {
      evaluating.add(new Task(EVALUATOR, 0, null));
    } else if (method != EvalMethod.SEPARATE) {
      training.addAll(evaluating);
      evaluating.clear();
    } else if (!kept) {
      Require.that(
          training.size() >= 2,
          "eval_method is separate and the cluster lists no evaluator, so it needs two training hosts, and has 1");
      evaluating.add(training.remove(1));
    }

    Map<Task, Task> becomes = new LinkedHashMap<>();
    for (Task task : training) {
      int place = becomes.size();
      String type = place > 0 ? WORKER : leader(method);
      boolean same = kept && method == EvalMethod.SEPARATE;
      becomes.put(task, same ? task : new Task(type, Math.max(0, place - 1), task.address()));
    }
    tasksOf(listed, SERVER).forEach(task -> becomes.put(task, task));
    evaluating.forEach(task -> becomes.put(task, new Task(EVALUATOR, 0, task.address())));
    Require.that(
        becomes.size() <= Placement.MOST_RANKS,
        "the cluster has " + becomes.size() + " tasks, and the limit is " + Placement.MOST_RANKS);
    Set<RendezvousPoint.At> seen = new HashSet<>();
    listed.cluster().values().stream()
        .flatMap(List::stream)
        .forEach(
            address -> Require.that(seen.add(address), "the cluster lists " + address + " twice"));
    Task own =
        new Task(listed.type(), index, unlisted ? null : listed.hosts(listed.type()).get(index));
    return new Roles(List.copyOf(becomes.values()), requireNonNull(becomes.get(own)), method);
  }

  /** The roles of ranks that our launcher starts on one host. */
  public static Roles local(int rank, int trainers, int servers, EvalMethod method) {
    List<Task> tasks = new ArrayList<>(List.of(new Task(leader(method), 0, null)));
    IntStream.range(0, trainers - 1).forEach(index -> tasks.add(new Task(WORKER, index, null)));
    IntStream.range(0, servers).forEach(index -> tasks.add(new Task(SERVER, index, null)));
    if (method == EvalMethod.SEPARATE) {
      tasks.add(new Task(EVALUATOR, 0, null));
    }
    return new Roles(tasks, tasks.get(rank), method);
  }

  public List<Task> trainers() {
    return tasks.stream().filter(Task::trains).toList();
  }

  public List<Task> servers() {
    return tasks.stream().filter(Task::serves).toList();
  }

  public int rank() {
    return tasks.indexOf(own);
  }

  /** How many of the tasks share this one's host. */
  public int neighbours() {
    return (int) tasks.stream().filter(task -> hostOf(task).equals(hostOf(own))).count();
  }

  /** Whether all are on this host, and so need loopback alone. */
  public static boolean areHere(List<Task> tasks) {
    return tasks.stream()
        .flatMap(task -> Stream.ofNullable(task.address()))
        .map(RendezvousPoint.At::host)
        .distinct()
        .allMatch(Addresses::isThisHost);
  }

  /** This task's place among all. */
  public Placement placement(Variables variables) {
    Placement base = amongTrainers(variables);
    return new Placement(
        base.starter(), rank(), tasks.size(), base.localSize(), base.rendezvous(), base.jobId());
  }

  /** The trainers alone, as ranks. This task must be one of them. */
  public Placement amongTrainers(Variables variables) {
    int size = trainers().size();
    RendezvousPoint.At first = tasks.get(0).address();
    if (first == null) {
      Placement all = ClusterEnvironments.detect(variables, Path.of(""));
      return new Placement(all.starter(), rank(), size, size, all.rendezvous(), all.jobId());
    }
    RendezvousPoint point = first;
    if (variables.has(Variables.COORDINATOR)) {
      point = variables.read(Variables.COORDINATOR, RendezvousPoint.At::parse);
    } else if (size > 1 && areHere(trainers())) {
      point = new RendezvousPoint.At("127.0.0.1", first.port());
    }
    String job = variables.text(Variables.JOB_ID);
    return new Placement(TfConfig.VARIABLE, rank(), size, 0, point, job);
  }

  /** In the form of {@code TF_CONFIG}, with the number of trainers added. */
  public ObjectNode toJson(boolean withEvaluator) {
    ObjectNode json = Json.object();
    ObjectNode cluster = json.putObject("cluster");
    tasks.stream()
        .filter(task -> task.address() != null && (withEvaluator || !task.evaluates()))
        .forEach(
            task -> cluster.withArrayProperty(task.type()).add(String.valueOf(task.address())));
    json.putObject("task").put("type", own.type()).put("index", own.index());
    return json.put("trainers", trainers().size());
  }

  private static String hostOf(Task task) {
    RendezvousPoint.At address = task.address();
    return address == null ? "" : address.host();
  }

  private static String leader(EvalMethod method) {
    return method == EvalMethod.MASTER ? MASTER : CHIEF;
  }

  private static List<Task> tasksOf(TfConfig listed, String role) {
    List<Task> tasks = new ArrayList<>();
    listed.hosts(role).forEach(address -> tasks.add(new Task(role, tasks.size(), address)));
    return tasks;
  }
}
