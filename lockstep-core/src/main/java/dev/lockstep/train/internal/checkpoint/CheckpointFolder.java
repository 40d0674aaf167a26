package dev.lockstep.train.internal.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** A folder of checkpoints, held by one run. {@code docs/formats.md} describes them. */
public final class CheckpointFolder implements AutoCloseable {
  public static final String MODEL = "model.safetensors";
  public static final String OPTIMIZER = "optimizer.safetensors";
  public static final String BEST = "best.safetensors";
  public static final String POWER_SGD = "powersgd.safetensors";
  public static final String SCORE = "score";
  public static final String SHARDS = "shards";

  /** With a checkpoint's name after it, a file that keeps that checkpoint from being pruned. */
  private static final String READING = ".reading-";

  private static final String STATE = "checkpoint.json";
  private static final String CHECKSUMS = "checksums.txt";
  private static final String UNFINISHED = ".unfinished-";
  private static final int FORMAT = 2;
  private static final Pattern NAME = Pattern.compile("step-\\d{12}-epochs-\\d{6,}");
  private static final Pattern CHECKSUM = Pattern.compile("([0-9a-f]{8})  ([\\w-]+\\.\\w+)");

  /**
   * What one checkpoint holds, by file name.
   *
   * @param shards has other processes write into a folder, and gives their files' checksums
   */
  public record Content(
      long step,
      int epochs,
      ObjectNode state,
      Map<String, Tensors> tensors,
      Map<String, byte[]> blobs,
      Function<Path, Map<String, Long>> shards) {}

  /** A checkpoint whose checksums hold. */
  public record Stored(Path folder, JsonNode state) {
    public int shards() {
      return state.path(SHARDS).asInt();
    }

    /** One of its files of tensors, with the shards. */
    public StoredTensors open(String file) {
      return new StoredTensors(folder.resolve(file), shards());
    }
  }

  private interface Writing {
    long checksumAfterWriting(FileChannel file) throws IOException;
  }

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

  /** Whether an attachment may have this name. */
  public static boolean isFree(String name) {
    return name.matches("[\\w-]+\\.\\w+")
        && !name.matches(
            "(model|optimizer|best|powersgd|checkpoint|checksums|listener|buffer)\\b.*");
  }

  /** A checkpoint's file of this name, unless it is absent or damaged. */
  public static Optional<byte[]> attachment(Path checkpoint, String name) {
    try {
      byte[] content = Files.readAllBytes(checkpoint.resolve(name));
      return Files.readString(checkpoint.resolve(CHECKSUMS), StandardCharsets.ISO_8859_1)
              .contains(line(checksum(content), name))
          ? Optional.of(content)
          : Optional.empty();
    } catch (NoSuchFileException absent) {
      return Optional.empty();
    } catch (IOException e) {
      throw Disk.cannotRead(checkpoint.resolve(name), e);
    }
  }

  /** The newest {@code checkpoint.json} in a folder or its folds that is sound itself. */
  public static Optional<JsonNode> newestState(Path folder) {
    List<Path> all = new ArrayList<>(checkpointsUnder(folder));
    Collections.reverse(all);
    return all.stream()
        .flatMap(checkpoint -> attachment(checkpoint, STATE).stream())
        .findFirst()
        .map(content -> Json.parse(new String(content, StandardCharsets.UTF_8)));
  }

  /** One checkpoint, which must be sound. */
  public static Stored stored(Path checkpoint) {
    String how = damage(checkpoint).orElse(null);
    Require.that(how == null, "the checkpoint " + checkpoint + " is damaged: " + how);
    return new Stored(checkpoint, state(checkpoint));
  }

  /**
   * For the one reader that follows a run from another process: runs {@code work} on a checkpoint
   * that is not pruned meanwhile. False if it was gone before that.
   */
  public static boolean reading(Path checkpoint, Consumer<Stored> work) {
    entries(checkpoint.resolveSibling("")).stream()
        .filter(entry -> nameOf(entry).startsWith(READING))
        .forEach(Disk::deleteFolder);
    try {
      Files.write(markOf(checkpoint), new byte[0]);
      work.accept(new Stored(checkpoint, state(checkpoint)));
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
  public Optional<Stored> newest(Consumer<String> warnings) {
    List<Path> all = checkpointsIn(folder);
    Map<Path, String> damaged = new LinkedHashMap<>();
    for (int i = all.size() - 1; i >= 0; i--) {
      Optional<String> damage = damage(all.get(i));
      if (damage.isEmpty()) {
        Stored stored = new Stored(all.get(i), state(all.get(i)));
        int format = stored.state().path("format").asInt();
        Require.that(
            format >= 1 && format <= FORMAT,
            stored.folder()
                + " has format "
                + format
                + ", and this version of Lockstep reads formats 1 to "
                + FORMAT);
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
  public Path publish(Content content) {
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
      StringBuilder checksums = new StringBuilder();
      for (Map.Entry<String, Tensors> file : content.tensors().entrySet()) {
        Writing tensors =
            out -> SafetensorsWriter.write(out, file.getValue().asMap(), Tensor::dtype);
        checksums.append(write(draft, file.getKey(), tensors));
      }
      for (Map.Entry<String, byte[]> file : content.blobs().entrySet()) {
        checksums.append(write(draft, file.getKey(), bytes(file.getValue())));
      }
      content
          .shards()
          .apply(draft)
          .forEach((name, checksum) -> checksums.append(line(checksum, name)));
      JsonNode state = Json.object().put("format", FORMAT).setAll(content.state());
      byte[] text = (state.toPrettyString() + "\n").getBytes(StandardCharsets.UTF_8);
      checksums.append(write(draft, STATE, bytes(text)));
      write(draft, CHECKSUMS, bytes(checksums.toString().getBytes(StandardCharsets.UTF_8)));
      Disk.syncFolder(draft);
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
          checkpoint -> score(checkpoint).ifPresent(score -> scores.put(checkpoint, score)));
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

  private static Optional<String> damage(Path checkpoint) {
    try {
      List<String> lines =
          Files.readAllLines(checkpoint.resolve(CHECKSUMS), StandardCharsets.ISO_8859_1);
      // The state's line is the last, so a list that was cut short lacks it.
      if (lines.isEmpty() || !lines.get(lines.size() - 1).endsWith(STATE)) {
        return Optional.of(CHECKSUMS + " is incomplete");
      }
      for (String line : lines) {
        Matcher parts = CHECKSUM.matcher(line);
        if (!parts.matches()) {
          return Optional.of(CHECKSUMS + " cannot be read");
        } else if (!Disk.checksum(List.of(checkpoint.resolve(parts.group(2))))
            .equals(parts.group(1))) {
          return Optional.of(parts.group(2) + " does not match its checksum");
        }
      }
      return Optional.empty();
    } catch (IOException e) {
      return Optional.of(CHECKSUMS + " cannot be read");
    } catch (BadInputException e) {
      return Optional.ofNullable(e.getMessage());
    }
  }

  private static JsonNode state(Path checkpoint) {
    try (InputStream in = Files.newInputStream(checkpoint.resolve(STATE))) {
      return Json.MAPPER.readTree(in);
    } catch (IOException e) {
      throw Disk.cannotRead(checkpoint.resolve(STATE), e);
    }
  }

  private static OptionalDouble score(Path checkpoint) {
    try {
      JsonNode score = state(checkpoint).path(SCORE);
      return score.isNumber() ? OptionalDouble.of(score.asDouble()) : OptionalDouble.empty();
    } catch (BadInputException damaged) {
      return OptionalDouble.empty();
    }
  }

  /** Returns the file's line for the list of checksums. */
  private static String write(Path draft, String name, Writing writing) throws IOException {
    try (FileChannel file =
        FileChannel.open(
            draft.resolve(name), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
      long checksum = writing.checksumAfterWriting(file);
      file.force(true);
      return line(checksum, name);
    }
  }

  private static String line(long checksum, String name) {
    return HexFormat.of().toHexDigits((int) checksum) + "  " + name + "\n";
  }

  private static Writing bytes(byte[] bytes) {
    return file -> {
      for (ByteBuffer rest = ByteBuffer.wrap(bytes); rest.hasRemaining(); ) {
        file.write(rest);
      }
      return checksum(bytes);
    };
  }

  private static long checksum(byte[] bytes) {
    CRC32C sum = new CRC32C();
    sum.update(bytes);
    return sum.getValue();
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
