package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Signals;
import dev.lockstep.strategy.internal.reduce.Votes;
import dev.lockstep.train.internal.checkpoint.CheckpointSettings;
import dev.lockstep.train.internal.checkpoint.Checkpointed;
import dev.lockstep.train.internal.checkpoint.Checkpointer;
import dev.lockstep.train.internal.checkpoint.RunControl;
import dev.lockstep.train.internal.checkpoint.RunState;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The checkpoints of a user's own loop on {@link Replicas}. They are taken when the loop asks for
 * its next batch, since it has then finished with the one before, however many steps that took.
 */
final class UserCheckpoints implements Checkpointed, AutoCloseable {
  private static final String PURPOSE = "a checkpoint";

  /** Unwinds the replicas of a suspended run. An error, so that users' catch blocks miss it. */
  private static final class Suspended extends Error {
    Suspended() {
      super("the run is suspended", null, false, false);
    }
  }

  /** The run that a checkpoint was taken in, counted from 0, and where that stood. */
  private record Resumed(int run, long steps, double rate, ReadPositions.Saved read) {}

  private final Replicas replicas;
  private final RunControl control = new RunControl();
  private final Checkpointer checkpointer;
  private final Map<Dataset, String> descriptions =
      Collections.synchronizedMap(new WeakHashMap<>());
  private volatile byte[] state = new byte[0];

  /** Null but for a resumed loop, until the run that was saved has taken a step or ended. */
  private @Nullable Resumed resumed;

  /** How many runs have ended. */
  private int runs;

  /** What each run first asked for, by its number. */
  private final Map<String, String> starts = new ConcurrentSkipListMap<>();

  private long savedStep = -1;
  private int ordinal;
  private List<ReadPositions> byReplica = List.of();

  /** For each replica, the step after which it last looked for what is due. */
  private final long[] lookedAt;

  /** All ranks call it. It restores the replicas, if that was asked for. */
  UserCheckpoints(Replicas replicas, CheckpointSettings settings, Consumer<Notice> notices) {
    this.replicas = replicas;
    lookedAt = new long[replicas.layout().replicas()];
    RunWeights weights = new RunWeights(replicas, null, Map.of("the loop", "a program's own"));
    checkpointer =
        new Checkpointer(settings, new RunState(replicas.ranks(), control, List.of(weights, this)));
    try {
      checkpointer.open(notices, replicas::confirmNoFailure);
    } catch (RuntimeException e) {
      checkpointer.close();
      throw e;
    }
  }

  /** Runs the body on all replicas, and saves at its end. */
  void run(Consumer<Replica> body) {
    checkpointer.throwIfSuspended();
    if (resumed != null && (runs > resumed.run() || replicas.steps() > resumed.steps())) {
      runs = Math.max(runs, resumed.run());
      resumed = null;
    }
    ReadPositions.Saved read = resumed == null ? ReadPositions.Saved.NONE : resumed.read();
    byReplica = Stream.generate(() -> new ReadPositions(read)).limit(lookedAt.length).toList();
    Arrays.fill(lookedAt, replicas.steps());
    try (Signals signals = checkpointer.trapSignals()) {
      replicas.runOnAll(replica -> run(replica, body));
    }
    checkpointer.throwIfSuspended();
    runs++;
  }

  private void run(Replica replica, Consumer<Replica> body) {
    if (resumed != null) {
      replica.setLearningRate(resumed.rate());
    }
    try {
      body.accept(replica);
      if (!isCatchingUp(replica)) {
        together(replica, () -> checkpointer.saveNow(false));
      }
    } catch (Suspended saved) {
      // The run throws once, when all replicas have ended.
    }
  }

  /** The epoch that the loop was to go on with when it was saved. */
  long epoch(Replica replica) {
    return wasDone(replica) ? 0 : of(replica).restored.epoch();
  }

  /** What is left of an epoch. {@code open} reads it from the batch of some number on. */
  Iterator<Batch> batches(
      Replica replica,
      Dataset data,
      BatchPlan plan,
      long epoch,
      LongFunction<Iterator<Batch>> open) {
    long rows = replica.slices.rowsOf(data);
    String name = descriptions.computeIfAbsent(data, unused -> RowCounts.describe(data, rows));
    if (of(replica).asks++ == 0) {
      requireSameStart(replica, "epoch " + epoch + " of data that has " + name);
    }
    if (wasDone(replica)) {
      return Collections.emptyIterator();
    }
    return of(replica).open(name, epoch, plan.stepsPerEpoch(), open, ends -> look(replica, ends));
  }

  void beforeStep(Replica replica) {
    of(replica).beforeStep();
  }

  /** A loop that gets its batches elsewhere can only be saved right after a step. */
  void afterStep(Replica replica) {
    if (of(replica).isUnused()) {
      look(replica, false);
    }
  }

  /** Returns once it is durable. All workers call it together. */
  void saveNow(Replica replica) {
    if (!isCatchingUp(replica)) {
      together(replica, () -> checkpointer.saveNow(true));
    }
  }

  byte[] state() {
    return state.clone();
  }

  void setState(byte[] given) {
    state = given.clone();
  }

  @Override
  public void save(ObjectNode json, Map<String, byte[]> files) {
    // A checkpoint is never replaced, so another of the same step takes the next name.
    ordinal = control.steps() == savedStep ? ordinal + 1 : 0;
    savedStep = control.steps();
    json.put(RunState.ORDINAL, ordinal);
    json.put("learning_rate", replicas.first().learningRate());
    json.put("run", resumed == null ? runs : resumed.run());
    json.set("starts", Json.MAPPER.valueToTree(starts));
    json.set("read", Json.MAPPER.valueToTree(byReplica.get(0).save()));
    files.put(RunState.listenerFile(0), state);
  }

  @Override
  public void restore(JsonNode json, Map<String, byte[]> files) {
    ReadPositions.Saved read =
        Json.MAPPER.convertValue(json.path("read"), ReadPositions.Saved.class);
    json.path("starts")
        .properties()
        .forEach(run -> starts.put(run.getKey(), run.getValue().asText()));
    savedStep = control.steps();
    ordinal = json.path(RunState.ORDINAL).asInt();
    double rate = json.path("learning_rate").asDouble();
    resumed = new Resumed(json.path("run").asInt(), control.steps(), rate, read);
    state = files.getOrDefault(RunState.listenerFile(0), state);
  }

  @Override
  public void close() {
    checkpointer.close();
  }

  /** Saves or suspends if that is due, once after each step. All workers call it together. */
  private void look(Replica replica, boolean epochEnds) {
    if (lookedAt[replica.peers().replica()] < replica.steps()) {
      together(
          replica,
          epochEnds ? () -> checkpointer.afterEpoch(false, false) : checkpointer::saveIfDue);
    }
  }

  private void together(Replica replica, Runnable save) {
    lookedAt[replica.peers().replica()] = replica.steps();
    replica.whileOthersWait(
        PURPOSE,
        () -> {
          control.setSteps(replica.steps());
          checkpointer.poll();
          if (Votes.halt(control.gatherVotes(replicas.ranks()))) {
            checkpointer.suspend();
          } else {
            save.run();
          }
        });
    if (checkpointer.hasSuspended()) {
      throw new Suspended();
    }
  }

  /** A run that is passed over as done must be the one that was done. */
  private void requireSameStart(Replica replica, String start) {
    String before = starts.putIfAbsent(Integer.toString(runs), start);
    if (wasDone(replica) && before != null && !before.equals(start)) {
      String change = " started with " + before + ", and now with " + start;
      throw new BadInputException(
          "cannot resume: call "
              + (runs + 1)
              + " of run"
              + change
              + ". Make the same calls as before.");
    }
  }

  /** Whether this run had ended before the checkpoint was taken. */
  private boolean wasDone(Replica replica) {
    return resumed != null && runs < resumed.run() && replica.steps() == resumed.steps();
  }

  private boolean isCatchingUp(Replica replica) {
    return wasDone(replica) || of(replica).isCatchingUp();
  }

  private ReadPositions of(Replica replica) {
    return byReplica.get(replica.peers().replica());
  }
}
