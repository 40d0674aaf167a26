package dev.lockstep.jobs.internal.tuning;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Rank 0's checkpoints of a search. They are named and kept as a training's are, with a trial for a
 * step, so that a run folder treats both alike.
 */
final class SearchCheckpoints implements AutoCloseable {
  static final String BEST = "best.zip";
  private static final String SEARCH = "search";
  private static final int KEPT = 2;

  /** {@code seconds} is the time that the search has used, over all its starts. */
  record Saved(List<Trial> trials, double seconds) {
    static final Saved NOTHING = new Saved(List.of(), 0);
  }

  private final CheckpointFolder folder;
  private final CheckpointedJob job;
  private final Path best;

  /** {@code best} is where the search keeps the {@link TrialArchive} of its best trial. */
  SearchCheckpoints(Path folder, Duration patience, CheckpointedJob job, Path best) {
    this.folder = new CheckpointFolder(folder, patience);
    this.job = job;
    this.best = best;
  }

  /** Throws unless the checkpoints in a folder, if there are any, are those of this very search. */
  static void requireOwn(Path folder, CheckpointedJob job) {
    Optional<String> difference = CheckpointedJob.ofNewest(folder).flatMap(job::differenceFrom);
    Require.that(
        difference.isEmpty(),
        "cannot resume from "
            + folder
            + ", which holds another search or a training: "
            + difference.orElse(""));
  }

  /** The newest sound one. It puts the archive back. */
  Saved restore(Consumer<Notice> notes) {
    Optional<StoredCheckpoint> newest =
        folder.newest(warning -> notes.accept(Notice.warning(warning)));
    if (newest.isEmpty()) {
      return Saved.NOTHING;
    }
    Path from = newest.get().folder();
    JsonNode state = newest.get().state();
    Require.that(state.has(SEARCH), "cannot resume from " + from + ", which is not of a search");
    if (Files.exists(from.resolve(BEST))) {
      Disk.writing(best, () -> Files.copy(from.resolve(BEST), best));
    }
    Saved saved = Json.MAPPER.convertValue(state.path(SEARCH), Saved.class);
    notes.accept(
        Notice.info(
            "resuming after " + Spelling.count(saved.trials().size(), "trial") + ", from " + from));
    return saved;
  }

  /** Returns the checkpoint once it is durable. */
  Path save(Saved search) {
    ObjectNode state = Json.object().set(SEARCH, Json.MAPPER.valueToTree(search));
    Path written =
        folder.publish(
            new StoredCheckpoint.Content(
                search.trials().size(), 0, state, Map.of(), job.asFiles(), this::addBest));
    folder.prune(KEPT);
    return written;
  }

  void clear() {
    folder.clear();
  }

  private Map<String, Long> addBest(Path checkpoint) {
    if (Files.notExists(best)) {
      return Map.of();
    }
    Disk.publish(checkpoint.resolve(BEST), draft -> Files.copy(best, draft));
    return Map.of(BEST, Long.parseLong(Disk.checksum(List.of(best)), 16));
  }

  @Override
  public void close() {
    folder.close();
  }
}
