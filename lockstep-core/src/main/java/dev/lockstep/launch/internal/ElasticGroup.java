package dev.lockstep.launch.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.regrouping.RankOrder;
import dev.lockstep.comm.internal.regrouping.RankStatus;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.agent.Frame;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Decides which of an attempt's processes train together, for ranks that can regroup in memory. It
 * names a new group only once every rank of the last one has left it, or is gone. Where the ranks
 * cannot regroup it has no say, and a loss ends the attempt.
 */
final class ElasticGroup {
  /** A rank leaves its group at its next collective, which a long step puts off. */
  private static final Duration LEAVING = Duration.ofMinutes(10);

  private final Plan plan;
  private final RankTable table;
  private final Capacity capacity;
  private final Restarts restarts;
  private final Consumer<Notice> notes;

  /** In the order of their ranks. Those that have finished stay, and those that are lost do not. */
  private final List<LaunchedRank> members;

  private final List<LaunchedRank> newcomers = new ArrayList<>();
  private final Set<LaunchedRank> finished = new HashSet<>();

  /** Those that the user has not been told of, since they may yet end the attempt. */
  private final List<Failure> losses = new ArrayList<>();

  private FileTransfer firstHost;
  private int generation;
  private String address = "";
  private boolean isEnding;
  private boolean hasShrunk;
  private boolean hasTrained;
  private boolean takesNewcomers;
  private boolean isStopping;

  /** Since when the group has been ending, or short of ranks. */
  private long since;

  /** Starts the ranks. */
  ElasticGroup(
      Plan plan,
      RankTable table,
      List<HostPool.Allocation> allocations,
      Capacity capacity,
      Restarts restarts,
      Consumer<Notice> notes) {
    this.plan = plan;
    this.table = table;
    this.capacity = capacity;
    this.restarts = restarts;
    this.notes = notes;
    firstHost = allocations.get(0).files();
    members = new ArrayList<>(table.startAll(allocations));
  }

  /** That of rank 0. */
  FileTransfer firstHost() {
    return firstHost;
  }

  boolean hasTrained() {
    return hasTrained;
  }

  /** Whether it follows a change of hosts itself. */
  boolean takesNewcomers() {
    return takesNewcomers;
  }

  /**
   * Whether the program has done its work, which the {@code expendable} ranks need not finish. One
   * that takes newcomers ends on no rank before rank 0 has done all.
   */
  boolean isFinished(Set<Integer> expendable) {
    return takesNewcomers
        ? !finished.isEmpty()
        : !hasShrunk
            && members.stream()
                .allMatch(each -> finished.contains(each) || expendable.contains(each.rank));
  }

  void hear(LaunchedRank process, Frame mail) {
    process.hear(mail);
    RankStatus status = process.status;
    hasTrained |= status.hasTrained();
    takesNewcomers |= status.takesNewcomers();
    if (status.generation() == generation
        && !status.address().isEmpty()
        && members.contains(process)
        && !isEnding) {
      address = status.address();
      tellMembers();
    }
  }

  void finish(LaunchedRank process) {
    finished.add(process);
    process.status = RankStatus.AWAY;
    if (takesNewcomers) {
      table.all().stream()
          .filter(each -> newcomers.contains(each) || isWaiting(each))
          .forEach(LaunchedRank::dismiss);
    }
  }

  /** From now on it takes nobody in, and any number of ranks will do to save. */
  void stop() {
    isStopping = true;
    newcomers.forEach(LaunchedRank::dismiss);
    newcomers.clear();
  }

  /** For an attempt that fails. Returns the losses that it has not reported. */
  List<Failure> abandon() {
    stop();
    capacity.takeNews().forEach(notes);
    List<Failure> untold = List.copyOf(losses);
    losses.clear();
    return untold;
  }

  /** Whether the job goes on without these processes, which have died or are out of reach. */
  boolean outlives(List<LaunchedRank> lost, Failure why) {
    List<LaunchedRank> rest = members.stream().filter(each -> !lost.contains(each)).toList();
    if (rest.size() == members.size()) {
      lost.stream().filter(newcomers::contains).forEach(each -> turnAway(each, why));
      return true;
    } else if (!why.isLoss() || !canRegroup(rest)) {
      return false;
    }
    losses.add(why);
    lost.stream().filter(each -> takesNewcomers && !isStopping).forEach(capacity::vacate);
    remove(lost);
    return true;
  }

  /** To be called often. Returns why the ranks cannot go on, if they cannot. */
  Optional<Failure> advance() {
    // What follows from a loss is told after it.
    if (losses.isEmpty()) {
      capacity.takeNews().forEach(notes);
    }
    for (LaunchedRank late : List.copyOf(newcomers)) {
      Duration limit = plan.variables().startTimeout();
      if (!isWaiting(late) && RunningTime.hasPassed(limit, late.startedAt)) {
        turnAway(
            late,
            failure(
                "a new process on "
                    + late.hostName()
                    + " was not ready within "
                    + Durations.spell(limit)
                    + "."));
      }
    }
    if (members.stream().anyMatch(this::isWaiting)) {
      end();
    } else if (!isEnding
        && takesNewcomers
        && !isStopping
        && members.stream().allMatch(this::isTraining)) {
      newcomers.addAll(capacity.fill());
      if (newcomers.stream().allMatch(this::isWaiting)
          && (!newcomers.isEmpty() || !surplus().isEmpty())) {
        end();
      }
    }
    if (!isEnding || isFinished(Set.of())) {
      return Optional.empty();
    }
    return members.stream().allMatch(this::isWaiting) ? regroup() : awaitRest();
  }

  private Optional<Failure> awaitRest() {
    List<LaunchedRank> late = members.stream().filter(each -> !isWaiting(each)).toList();
    if (!losses.isEmpty() && !canRegroup(members)) {
      return Optional.of(losses.remove(0));
    } else if (!finished.isEmpty() || RunningTime.hasPassed(LEAVING, since)) {
      String who = "rank " + late.get(0).rank + " on " + late.get(0).hostName();
      return Optional.of(failure(who + " has not come to meet the others again."));
    }
    // Its agent sees nothing wrong with one that hangs without being stopped.
    for (LaunchedRank suspect : late) {
      List<Failure> blame =
          causes().filter(cause -> cause.isLoss() && cause.rank() == suspect.rank).toList();
      if (2 * blame.size() >= members.size()
          && RunningTime.hasPassed(Failure.SETTLING, since)
          && !outlives(List.of(suspect), blame.get(0))) {
        return Optional.of(blame.get(0));
      }
    }
    return Optional.empty();
  }

  private Optional<Failure> regroup() {
    Optional<Failure> unexplained = hasShrunk ? Optional.empty() : causes().findFirst();
    if (unexplained.isPresent() && !dropUnreachable(unexplained.get())) {
      return unexplained;
    }
    remove(surplus());
    // One that is dying may still be writing.
    if (table.all().stream().anyMatch(each -> each.isDismissed)
        && !RunningTime.hasPassed(Failure.SETTLING, since)) {
      return Optional.empty();
    }
    List<LaunchedRank> ready = newcomers.stream().filter(this::isWaiting).toList();
    if (members.size() + ready.size() < plan.leastRanks() && !isStopping) {
      return awaitMore();
    }
    tellLosses();
    if (!moveOutputsTo(members.get(0).host)) {
      return Optional.empty();
    }
    newcomers.removeAll(ready);
    members.addAll(ready);
    List<LaunchedRank> all = Stream.concat(members.stream(), newcomers.stream()).toList();
    all.forEach(each -> each.rank = all.indexOf(each));
    generation++;
    address = "";
    isEnding = false;
    hasShrunk = false;
    tellMembers();
    return Optional.empty();
  }

  /** The ranks keep the run while there is hope of enough. */
  private Optional<Failure> awaitMore() {
    newcomers.addAll(takesNewcomers ? capacity.fill() : List.of());
    boolean discovers =
        takesNewcomers
            && plan.discovery() != null
            && !RunningTime.hasPassed(plan.variables().startTimeout(), since);
    if (discovers || members.size() + newcomers.size() >= plan.leastRanks()) {
      tellLosses();
      return Optional.empty();
    }
    String left = Spelling.count(members.size() + newcomers.size(), "rank");
    return Optional.of(
        losses.isEmpty()
            ? failure("the job is down to " + left + ", and needs " + plan.leastRanks() + ".")
            : losses.remove(0));
  }

  /** For ranks that all reach the launcher, and not each other. False if it finds no way on. */
  private boolean dropUnreachable(Failure cause) {
    List<LaunchedRank> outside;
    if (causes().allMatch(Failure::isLoss)) {
      // Those on one side of a cut blame the same rank. The larger side stays, or else the first.
      Map<Integer, List<LaunchedRank>> sides = new LinkedHashMap<>();
      members.forEach(
          each -> sides.computeIfAbsent(blamedBy(each), rank -> new ArrayList<>()).add(each));
      List<LaunchedRank> larger = Collections.max(sides.values(), Comparator.comparing(List::size));
      outside = members.stream().filter(each -> !larger.contains(each)).toList();
      cause = Objects.requireNonNullElse(larger.get(0).status.cause(), cause);
    } else {
      outside = members.stream().filter(each -> !each.status.hasTrained()).toList();
    }
    List<LaunchedRank> rest = members.stream().filter(each -> !outside.contains(each)).toList();
    if (!canRegroup(rest) || (outside.isEmpty() && !restarts.take())) {
      return false;
    }
    losses.add(cause);
    outside.forEach(capacity::close);
    remove(outside);
    hasShrunk = true;
    return true;
  }

  /** -1 for nobody. */
  private static int blamedBy(LaunchedRank member) {
    Failure cause = member.status.cause();
    return cause == null ? -1 : cause.rank();
  }

  /** None until enough others can take over the run. */
  private List<LaunchedRank> surplus() {
    List<LaunchedRank> all =
        Stream.concat(members.stream(), newcomers.stream().filter(this::isWaiting)).toList();
    List<LaunchedRank> surplus = takesNewcomers ? capacity.surplus(all) : List.of();
    List<LaunchedRank> rest = all.stream().filter(each -> !surplus.contains(each)).toList();
    return rest.size() >= plan.leastRanks() && canRegroup(rest) ? surplus : List.of();
  }

  /** False if one of the two hosts has been lost meanwhile, of which word will come. */
  private boolean moveOutputsTo(FileTransfer host) {
    try {
      if (!host.equals(firstHost)) {
        firstHost.stopReturning();
        host.returnOutputs(notes);
        firstHost = host;
      }
      return true;
    } catch (LockstepException e) {
      if (host.agent.isLost() || firstHost.agent.isLost()) {
        return false;
      }
      throw e;
    }
  }

  private void turnAway(LaunchedRank newcomer, Failure why) {
    notes.accept(Notice.ofLines(Notice.Level.WARNING, why.message()));
    if (why.isLoss()) {
      capacity.vacate(newcomer);
    } else {
      capacity.close(newcomer);
    }
    remove(List.of(newcomer));
  }

  private void remove(List<LaunchedRank> processes) {
    processes.stream().filter(table.all()::contains).forEach(LaunchedRank::dismiss);
    newcomers.removeAll(processes);
    if (members.stream().anyMatch(processes::contains)) {
      end();
      members.removeAll(processes);
      hasShrunk = true;
      since = RunningTime.now();
    }
  }

  private void end() {
    if (!isEnding) {
      isEnding = true;
      since = RunningTime.now();
      tellMembers();
    }
  }

  private void tellMembers() {
    for (LaunchedRank member : members) {
      int neighbours = (int) members.stream().filter(each -> each.host.equals(member.host)).count();
      member.tell(
          new RankOrder(generation, member.rank, members.size(), neighbours, address, isEnding));
    }
  }

  private void tellLosses() {
    losses.forEach(loss -> notes.accept(Notice.ofLines(Notice.Level.WARNING, loss.message())));
    losses.clear();
    capacity.takeNews().forEach(notes);
  }

  private boolean canRegroup(List<LaunchedRank> ranks) {
    return ranks.stream().noneMatch(each -> each.status.stage() == RankStatus.Stage.AWAY)
        && ranks.stream().anyMatch(each -> each.status.hasTrained());
  }

  private boolean isWaiting(LaunchedRank process) {
    return process.status.stage() == RankStatus.Stage.WAITING
        && (process.status.generation() == generation || newcomers.contains(process));
  }

  private boolean isTraining(LaunchedRank member) {
    return member.status.stage() == RankStatus.Stage.IN_GROUP
        && member.status.generation() == generation
        && member.status.address().isEmpty();
  }

  private Stream<Failure> causes() {
    return members.stream()
        .filter(this::isWaiting)
        .flatMap(each -> Stream.ofNullable(each.status.cause()));
  }

  private static Failure failure(String message) {
    return new Failure(Failure.Kind.ERROR, 0, message);
  }
}
