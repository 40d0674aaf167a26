package dev.lockstep.train.internal.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder of checkpoints, held by one run: their names, their order, and which are kept. */
public final class CheckpointFolder implements AutoCloseable {
  /** With a checkpoint's name after it, a file that keeps that checkpoint from being pruned. */
  private static final String READING = ".reading-";

  private static final String UNFINISHED = ".unfinished-";
  private static final Pattern NAME = Pattern.compile("step-\\d{12}-epochs-\\d{6,}");

  private final Path folder;
  private final FolderLock lock;

  /** {@code patience} is how long to wait for another run to let go. */
  public CheckpointFolder(Path folder, Duration patience) {
    this.folder = folder;
    Disk.createFolder(folder);
    lock = FolderLock.claim(folder, patience);
    entries(folder).stream()
        .filter(entry -> nameOf(entry).startsWith(UNFINISHED))
        .forEach(Disk::deleteFolder);
  }

  /** Oldest first. */
  public static List<Path> checkpointsIn(Path folder) {
    return entries(folder).stream().filter(entry -> isName(nameOf(entry))).toList();
  }

  /** Those in a run's folder of checkpoints, and then those of its folds, if it has any. */
  public static List<Path> checkpointsUnder(Path folder) {
    return Stream.concat(Stream.of(folder), foldsIn(folder).stream())
        .flatMap(each -> checkpointsIn(each).stream())
        .toList();
  }

  /** The folder of one fold of a cross-validation, from 1; for 0, that of the run itself. */
  public static Path ofFold(Path folder, int fold) {
    return fold == 0 ? folder : folder.resolve("fold-" + fold);
  }

  /** The folders that {@link #ofFold} names and that exist. */
  public static List<Path> foldsIn(Path folder) {
    return entries(folder).stream().filter(entry -> nameOf(entry).matches("fold-\\d+")).toList();
  }

  public static long stepOf(Path checkpoint) {
    return Long.parseLong(nameOf(checkpoint).split("-", -1)[1]);
  }

  public static boolean isName(String name) {
    return NAME.matcher(name).matches();
  }

  /** The newest {@code checkpoint.json} in a folder or its folds that is sound itself. */
  public static Optional<JsonNode> newestState(Path folder) {
    List<Path> all = new ArrayList<>(checkpointsUnder(folder));
    Collections.reverse(all);
    return all.stream().flatMap(each -> StoredCheckpoint.soundState(each).stream()).findFirst();
  }

  /**
   * For the one reader that follows a run from another process: runs {@code work} on a checkpoint
   * that is not pruned meanwhile. False if it was gone before that.
   */
  public static boolean reading(Path checkpoint, Consumer<StoredCheckpoint> work) {
    entries(checkpoint.resolveSibling("")).stream()
        .filter(entry -> nameOf(entry).startsWith(READING))
        .forEach(Disk::deleteFolder);
    try {
      Files.write(markOf(checkpoint), new byte[0]);
      work.accept(StoredCheckpoint.unverified(checkpoint));
      return true;
    } catch (IOException e) {
      throw Disk.cannotWrite(markOf(checkpoint), e);
    } catch (BadInputException e) {
      if (Files.exists(checkpoint)) {
        throw e;
      }
      return false;
    } finally {
      Disk.deleteFolder(markOf(checkpoint));
    }
  }

  private static Path markOf(Path checkpoint) {
    return checkpoint.resolveSibling(READING + nameOf(checkpoint));
  }

  public void clear() {
    checkpointsUnder(folder).forEach(this::discard);
  }

  /** Damaged ones that are newer are renamed, so that their steps can be saved again. */
  public Optional<StoredCheckpoint> newest(Consumer<String> warnings) {
    List<Path> all = checkpointsIn(folder);
    Map<Path, String> damaged = new LinkedHashMap<>();
    for (int i = all.size() - 1; i >= 0; i--) {
      Optional<String> damage = StoredCheckpoint.damage(all.get(i));
      if (damage.isEmpty()) {
        StoredCheckpoint stored = StoredCheckpoint.unverified(all.get(i));
        stored.requireKnownFormat();
        damaged.forEach((checkpoint, how) -> warnings.accept(setAside(checkpoint, how)));
        return Optional.of(stored);
      }
      damaged.put(all.get(i), damage.get());
    }
    List<String> reasons = new ArrayList<>();
    damaged.forEach((checkpoint, how) -> reasons.add(nameOf(checkpoint) + " (" + how + ")"));
    String advice = ". To start afresh, move that folder away.";
    Require.that(
        all.isEmpty(),
        "every checkpoint in " + folder + " is damaged: " + Spelling.list(reasons) + advice);
    return Optional.empty();
  }

  /** Makes the files durable, and only then gives their folder its name. */
  public Path publish(StoredCheckpoint.Content content) {
    Path target =
        folder.resolve(
            String.format(Locale.ROOT, "step-%012d-epochs-%06d", content.step(), content.epochs()));
    if (Files.exists(target)) {
      return target;
    }
    lock.requireHeld();
    Path draft = folder.resolve(UNFINISHED + nameOf(target));
    try {
      Files.createDirectory(draft);
      StoredCheckpoint.write(draft, content);
      lock.requireHeld();
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
      Disk.syncFolder(folder);
      return target;
    } catch (IOException e) {
      List<Path> earlier = checkpointsIn(folder);
      String last =
          earlier.isEmpty()
              ? ""
              : " The last checkpoint, " + nameOf(earlier.get(earlier.size() - 1)) + ", is whole.";
      throw new LockstepException(Disk.cannotWrite(target, e).getMessage() + "." + last, e);
    } finally {
      Disk.deleteFolder(draft);
    }
  }

  /** Keeps the newest few, and the first of those with the highest score. */
  public void prune(int keep) {
    List<Path> all = checkpointsIn(folder);
    if (all.size() > keep) {
      Map<Path, Double> scores = new LinkedHashMap<>();
      all.forEach(
          checkpoint ->
              StoredCheckpoint.score(checkpoint).ifPresent(score -> scores.put(checkpoint, score)));
      Optional<Path> best =
          scores.entrySet().stream().max(Map.Entry.comparingByValue()).map(Map.Entry::getKey);
      all.stream()
          .limit(all.size() - keep)
          .filter(each -> !best.equals(Optional.of(each)) && !Files.exists(markOf(each)))
          .forEach(this::discard);
    }
  }

  @Override
  public void close() {
    lock.close();
  }

  /** Renamed first, so that a crash never leaves half of one under its name. */
  private void discard(Path checkpoint) {
    lock.requireHeld();
    Disk.deleteFolder(rename(checkpoint, UNFINISHED));
  }

  private Path rename(Path checkpoint, String prefix) {
    try {
      return Files.move(checkpoint, folder.resolve(prefix + nameOf(checkpoint)));
    } catch (IOException e) {
      throw Disk.cannotWrite(checkpoint, e);
    }
  }

  private static List<Path> entries(Path folder) {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> listed = Files.list(folder)) {
      return listed.sorted().toList();
    } catch (IOException e) {
      throw Disk.cannotRead(folder, e);
    }
  }

  private static String nameOf(Path path) {
    return String.valueOf(path.getFileName());
  }

  /** Returns the warning. */
  private String setAside(Path checkpoint, String how) {
    Path now = rename(checkpoint, "damaged-" + Instant.now().getEpochSecond() + "-");
    String effect = "), so the one before it is used. It is now " + nameOf(now);
    return "the checkpoint " + checkpoint + " is damaged (" + how + effect;
  }
}
