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
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Stream;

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

  /** How far the loop has read one dataset. */
  private record Position(String data, long epoch, long taken, long batches) {}

  /** What one replica's loop has read. All replicas have the same. */
  private static final class Reading {
    /** The checkpoint's positions that the loop has yet to come back to. */
    final List<Position> resumed = new ArrayList<>();

    /** Those of the readers that have given a batch since the last look. */
    final Map<Iterator<Batch>, Position> latest = new LinkedHashMap<>();

    /** Those that the last steps took their batches from. */
    List<Position> positions = List.of();

    long lookedAt;
    boolean hasRead;
  }

  private final Replicas replicas;
  private final RunControl control = new RunControl();
  private final Checkpointer checkpointer;
  private final List<Reading> byReplica;
  private final Map<Dataset, String> descriptions =
      Collections.synchronizedMap(new WeakHashMap<>());
  private OptionalDouble resumedRate = OptionalDouble.empty();
  private long resumedAt;
  private volatile byte[] state = new byte[0];

  /** All ranks call it. It restores the replicas, if that was asked for. */
  UserCheckpoints(Replicas replicas, CheckpointSettings settings, Consumer<Notice> notices) {
    this.replicas = replicas;
    byReplica = Stream.generate(Reading::new).limit(replicas.layout().replicas()).toList();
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
    try (Signals signals = checkpointer.trapSignals()) {
      replicas.runOnAll(replica -> run(replica, body));
    }
    checkpointer.throwIfSuspended();
  }

  private void run(Replica replica, Consumer<Replica> body) {
    if (resumedRate.isPresent() && replica.steps() == resumedAt) {
      replica.setLearningRate(resumedRate.getAsDouble());
    }
    try {
      body.accept(replica);
      saveNow(replica);
    } catch (Suspended saved) {
      // The run throws once, when all replicas have ended.
    }
  }

  /** The epoch that the loop was reading when it was saved. */
  long epoch(Replica replica) {
    return of(replica).positions.stream().mapToLong(Position::epoch).max().orElse(0);
  }

  /** What is left of an epoch. {@code open} reads it from the batch of some number on. */
  Iterator<Batch> batches(
      Replica replica,
      Dataset data,
      BatchPlan plan,
      long epoch,
      LongFunction<Iterator<Batch>> open) {
    Reading reading = of(replica);
    long rows = replica.rowsOf(data);
    String name = descriptions.computeIfAbsent(data, unused -> RowCounts.describe(data, rows));
    long all = plan.stepsPerEpoch();
    Optional<Position> saved =
        reading.resumed.stream()
            .filter(each -> each.data().equals(name) && each.batches() == all)
            .findFirst();
    saved.filter(each -> epoch >= each.epoch()).ifPresent(reading.resumed::remove);
    long first =
        saved
            .map(each -> epoch < each.epoch() ? all : epoch == each.epoch() ? each.taken() : 0)
            .orElse(0L);
    Iterator<Batch> reader = open.apply(first);
    return new Iterator<>() {
      private long taken = first;

      @Override
      public boolean hasNext() {
        look(replica, taken == all);
        if (taken == all && of(replica).lookedAt == replica.steps()) {
          // Read to its end with no step since, as for a validation of the loop's own.
          reading.latest.remove(this);
        }
        return reader.hasNext();
      }

      @Override
      public Batch next() {
        look(replica, false);
        Batch batch = reader.next();
        reading.hasRead = true;
        reading.latest.put(this, new Position(name, epoch, ++taken, all));
        return batch;
      }
    };
  }

  /** Refuses to go on with other data than the checkpoint was in the middle of. */
  void beforeStep(Replica replica) {
    Reading reading = of(replica);
    if (!reading.resumed.isEmpty() && reading.resumed.size() == reading.positions.size()) {
      Position saved = reading.resumed.get(0);
      if (saved.taken() < saved.batches()) {
        throw new BadInputException(
            "cannot resume: the checkpoint was taken after batch "
                + saved.taken()
                + " of "
                + saved.batches()
                + " in epoch "
                + saved.epoch()
                + " of data that has "
                + saved.data()
                + ", and the loop has not asked for those batches");
      }
    }
    reading.resumed.clear();
  }

  /** A loop that gets its batches elsewhere can only be saved right after a step. */
  void afterStep(Replica replica) {
    if (!of(replica).hasRead) {
      look(replica, false);
    }
  }

  /** Returns once it is durable. All workers call it together. */
  void saveNow(Replica replica) {
    together(
        replica,
        () -> {
          control.wantCheckpoint(true);
          checkpointer.saveIfDue();
          checkpointer.finish();
        });
  }

  byte[] state() {
    return state.clone();
  }

  void setState(byte[] given) {
    state = given.clone();
  }

  @Override
  public void save(ObjectNode json, Map<String, byte[]> files) {
    json.put("learning_rate", replicas.first().learningRate());
    json.set("positions", Json.MAPPER.valueToTree(byReplica.get(0).positions));
    files.put(RunState.listenerFile(0), state);
  }

  @Override
  public void restore(JsonNode json, Map<String, byte[]> files) {
    resumedAt = control.steps();
    resumedRate = OptionalDouble.of(json.path("learning_rate").asDouble());
    state = files.getOrDefault(RunState.listenerFile(0), state);
    for (Reading reading : byReplica) {
      reading.positions =
          List.of(Json.MAPPER.convertValue(json.path("positions"), Position[].class));
      reading.resumed.addAll(reading.positions);
      reading.lookedAt = control.steps();
    }
  }

  @Override
  public void close() {
    checkpointer.close();
  }

  /** Saves or suspends if that is due, once after each step. All workers call it together. */
  private void look(Replica replica, boolean epochEnds) {
    if (of(replica).lookedAt < replica.steps()) {
      together(
          replica,
          epochEnds ? () -> checkpointer.afterEpoch(false, false) : checkpointer::saveIfDue);
    }
  }

  private void together(Replica replica, Runnable save) {
    Reading reading = of(replica);
    if (reading.lookedAt < replica.steps() && !reading.latest.isEmpty()) {
      reading.positions = List.copyOf(reading.latest.values());
      reading.latest.clear();
    }
    reading.lookedAt = replica.steps();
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

  private Reading of(Replica replica) {
    return byReplica.get(replica.peers().replica());
  }
}
