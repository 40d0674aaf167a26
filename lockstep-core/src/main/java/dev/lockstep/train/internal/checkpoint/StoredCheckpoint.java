package dev.lockstep.train.internal.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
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
import java.nio.file.StandardOpenOption;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

/** The files of one checkpoint, and their checksums. {@code docs/formats.md} describes them. */
public record StoredCheckpoint(Path folder, JsonNode state) {
  public static final String MODEL = "model.safetensors";
  public static final String OPTIMIZER = "optimizer.safetensors";
  public static final String BEST = "best.safetensors";
  public static final String POWER_SGD = "powersgd.safetensors";
  public static final String SCORE = "score";
  public static final String SHARDS = "shards";

  private static final String STATE = "checkpoint.json";
  private static final String CHECKSUMS = "checksums.txt";
  private static final int FORMAT = 2;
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

  private interface Writing {
    long checksumAfterWriting(FileChannel file) throws IOException;
  }

  /** Refuses one that is damaged. */
  public static StoredCheckpoint verified(Path checkpoint) {
    String how = damage(checkpoint).orElse(null);
    Require.that(how == null, "the checkpoint " + checkpoint + " is damaged: " + how);
    return unverified(checkpoint);
  }

  static StoredCheckpoint unverified(Path checkpoint) {
    return new StoredCheckpoint(checkpoint, readState(checkpoint));
  }

  public int shards() {
    return state.path(SHARDS).asInt();
  }

  /** One of its files of tensors, with the shards. */
  public StoredTensors open(String file) {
    return new StoredTensors(folder.resolve(file), shards());
  }

  void requireKnownFormat() {
    int format = state.path("format").asInt();
    Require.that(
        format >= 1 && format <= FORMAT,
        folder
            + " has format "
            + format
            + ", and this version of Lockstep reads formats 1 to "
            + FORMAT);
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

  /** Its {@code checkpoint.json}, unless that is damaged. No other file is verified. */
  static Optional<JsonNode> soundState(Path checkpoint) {
    return attachment(checkpoint, STATE)
        .map(content -> Json.parse(new String(content, StandardCharsets.UTF_8)));
  }

  /** Fills an empty folder, and makes its files durable. */
  static void write(Path draft, Content content) throws IOException {
    StringBuilder checksums = new StringBuilder();
    for (Map.Entry<String, Tensors> file : content.tensors().entrySet()) {
      Writing tensors = out -> SafetensorsWriter.write(out, file.getValue().asMap(), Tensor::dtype);
      checksums.append(writeFile(draft, file.getKey(), tensors));
    }
    for (Map.Entry<String, byte[]> file : content.blobs().entrySet()) {
      checksums.append(writeFile(draft, file.getKey(), bytes(file.getValue())));
    }
    content
        .shards()
        .apply(draft)
        .forEach((name, checksum) -> checksums.append(line(checksum, name)));
    JsonNode state = Json.object().put("format", FORMAT).setAll(content.state());
    byte[] text = (state.toPrettyString() + "\n").getBytes(StandardCharsets.UTF_8);
    checksums.append(writeFile(draft, STATE, bytes(text)));
    writeFile(draft, CHECKSUMS, bytes(checksums.toString().getBytes(StandardCharsets.UTF_8)));
    Disk.syncFolder(draft);
  }

  static Optional<String> damage(Path checkpoint) {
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

  private static JsonNode readState(Path checkpoint) {
    try (InputStream in = Files.newInputStream(checkpoint.resolve(STATE))) {
      return Json.MAPPER.readTree(in);
    } catch (IOException e) {
      throw Disk.cannotRead(checkpoint.resolve(STATE), e);
    }
  }

  static OptionalDouble score(Path checkpoint) {
    try {
      JsonNode score = readState(checkpoint).path(SCORE);
      return score.isNumber() ? OptionalDouble.of(score.asDouble()) : OptionalDouble.empty();
    } catch (BadInputException damaged) {
      return OptionalDouble.empty();
    }
  }

  /** Returns the file's line for the list of checksums. */
  private static String writeFile(Path draft, String name, Writing writing) throws IOException {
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
}
