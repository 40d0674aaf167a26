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
 * those.
 */
public final class HistoryFile implements Listener {
  public static final String NAME = "history.jsonl";

  private final Path file;
  private final int fold;

  /** Those of the folds before this one. */
  private final String earlier;

  private final StringBuilder lines = new StringBuilder();
  private boolean written;

  public HistoryFile(Path folder) {
    this(folder.resolve(NAME), 0, "");
  }

  private HistoryFile(Path file, int fold, String earlier) {
    this.file = file;
    this.fold = fold;
    this.earlier = earlier;
  }

  /** For the first or the next fold of a cross-validation, whose lines follow these. */
  HistoryFile nextFold() {
    return new HistoryFile(file, fold + 1, earlier + lines);
  }

  /** A new run replaces an older history only with its first line, in case it fails before then. */
  @Override
  public void onStart(Training training) {
    if (training.steps() > 0 && training.communicator().rank() == 0) {
      replace();
    }
  }

  @Override
  public void afterEpoch(Training training, Report epoch) {
    if (training.communicator().rank() > 0) {
      return;
    }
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
    if (!written) {
      replace();
      return;
    }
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

  private void replace() {
    Disk.publish(file, draft -> Files.writeString(draft, earlier + lines));
    written = true;
  }
}
