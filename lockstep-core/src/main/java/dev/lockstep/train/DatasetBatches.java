package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.FinishedRows;
import dev.lockstep.strategy.internal.reduce.Votes;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A dataset's batches, epoch after epoch. The step's number alone says where it stands. */
final class DatasetBatches implements BatchSource {
  private final Dataset given;
  private final Dataset numbered;
  private final @Nullable Features unfinished;
  private final BatchPlan plan;
  private final Consumer<Notice> notices;

  /** Each rank's rows of partitioned data, or else just the number of rows. */
  private final long[] division;

  private final Map<Replica, BatchReader<Batch>> readers = new ConcurrentHashMap<>();

  /** All ranks call it. */
  DatasetBatches(Dataset data, LoopSettings settings, Replicas replicas, Consumer<Notice> notices) {
    Group ranks = replicas.ranks();
    given = data;
    this.notices = notices;
    division = RowCounts.byRank(data, ranks);
    plan = settings.trainingPlan(Arrays.stream(division).sum(), replicas.settings());
    FinishedRows staged =
        data instanceof FinishedRows rows && !replicas.weights.hardware.onGpus() ? rows : null;
    unfinished = staged == null ? null : staged.features();
    numbered =
        replicas
            .classes()
            .forTraining(
                staged == null ? data : staged.stored(),
                own -> Packet.readers(ranks.gather(ClassNames.PURPOSE, own.bytes())));
  }

  @Override
  public String describe() {
    return RowCounts.describe(given, Arrays.stream(division).sum());
  }

  @Override
  public long stepsPerEpoch() {
    return plan.stepsPerEpoch();
  }

  @Override
  public @Nullable Features unfinished() {
    return unfinished;
  }

  /** A rank that wants to halt brings its vote and no rows, and then nobody takes the step. */
  @Override
  public Next next(Replica replica, int votes) {
    BatchReader<Batch> reader = readers.get(replica);
    if (reader == null || !reader.hasNext()) {
      reader =
          replica.slices.epochReader(
              numbered, plan, replica.steps() / stepsPerEpoch(), replica.steps() % stepsPerEpoch());
      readers.put(replica, reader);
    }
    return new Next(Votes.halt(votes) ? Batch.empty() : reader.next(), votes);
  }

  @Override
  public void save(ObjectNode state, Map<String, byte[]> files) {
    state.put("division", Arrays.toString(division));
  }

  @Override
  public void restore(JsonNode state, Map<String, byte[]> files) {
    String now = Arrays.toString(division);
    String before = state.path("division").asText(now);
    if (!before.equals(now) && state.path("step").asLong() % stepsPerEpoch() != 0) {
      notices.accept(
          Notice.warning(
              "the ranks had "
                  + before
                  + " rows, and now have "
                  + now
                  + ", so the rest of this epoch repeats some rows and skips others"));
    }
  }
}
