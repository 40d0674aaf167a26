package dev.lockstep.jobs.internal.folder;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Writes {@code history.jsonl}. Its lines are part of a checkpoint, so a resumed run has just
 * those. Every rank has them, since any may become rank 0.
 */
public final class HistoryFile implements Listener {
  public static final String NAME = "history.jsonl";

  private final Path file;
  private final Runnable beforeWrite;
  private final int fold;

  /** Those of the folds before this one. */
  private final String earlier;

  private final StringBuilder lines = new StringBuilder();
  private boolean written;

  public HistoryFile(Path folder) {
    this(folder, () -> {});
  }

  /** {@code beforeWrite} throws if the folder is no longer this rank's. */
  HistoryFile(Path folder, Runnable beforeWrite) {
    this(folder.resolve(NAME), beforeWrite, 0, "");
  }

  private HistoryFile(Path file, Runnable beforeWrite, int fold, String earlier) {
    this.beforeWrite = beforeWrite;
    this.file = file;
    this.fold = fold;
    this.earlier = earlier;
  }

  /** For the first or the next fold of a cross-validation, whose lines follow these. */
  HistoryFile nextFold() {
    return new HistoryFile(file, beforeWrite, fold + 1, earlier + lines);
  }

  /** A new run replaces an older history only with its first line, in case it fails before then. */
  @Override
  public void onStart(Training training) {
    if (training.steps() > 0 && training.communicator().rank() == 0) {
      replace(file);
    }
  }

  @Override
  public void afterEpoch(Training training, Report epoch) {
    ObjectNode line =
        (fold > 0 ? Json.object().put("fold", fold) : Json.object())
            .put("epoch", epoch.epoch())
            .put("step", epoch.step())
            .put("rows", epoch.rows())
            .put("procs", training.ranks())
            .put("replicas", training.layout().replicas())
            .put("seconds", epoch.seconds());
    Json.putNumbers(line, epoch.metrics());
    lines.append(line).append('\n');
    if (training.communicator().rank() > 0) {
      return;
    } else if (!written) {
      replace(file);
      return;
    }
    beforeWrite.run();
    Disk.writing(file, () -> Files.writeString(file, line + "\n", CREATE, APPEND));
  }

  @Override
  public byte[] saveState() {
    return lines.toString().getBytes(StandardCharsets.UTF_8);
  }

  @Override
  public void restoreState(byte[] state) {
    lines.append(new String(state, StandardCharsets.UTF_8));
  }

  /** Writes all lines so far. */
  void replace(Path target) {
    beforeWrite.run();
    Disk.publish(target, draft -> Files.writeString(draft, earlier + lines));
    written = true;
  }
}
