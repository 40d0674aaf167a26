package dev.lockstep.tensor.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The table of contents of a safetensors file, checked against the file's length.
 *
 * @param entries in the order of their bytes
 */
public record SafetensorsHeader(Map<String, Entry> entries, Map<String, String> metadata) {
  public static final int MAX_BYTES = 16 << 20;
  private static final String METADATA = "__metadata__";
  private static final int MAX_DIMENSIONS = 64;

  /** One tensor; {@code offset} counts from the start of the file. */
  public record Entry(DType type, List<Long> shape, long offset, long bytes) {
    public long[] sizes() {
      return shape.stream().mapToLong(Long::longValue).toArray();
    }
  }

  /** What the header says of a tensor that is still to be placed. */
  public record Layout(DType dtype, List<Long> shape) {}

  /** Reads and checks the header of {@code file}, which {@code channel} has open. */
  public static SafetensorsHeader read(Path file, FileChannel channel) throws IOException {
    try {
      long size = channel.size();
      Require.that(size >= 10, "it has only " + size + " bytes");
      long length = readFully(channel, 0, 8).getLong(0);
      Require.that(length >= 2 && length <= size - 8, "it is cut short, or in another format");
      Require.that(
          length <= MAX_BYTES,
          "its header has " + length + " bytes, and the limit is " + MAX_BYTES);
      return parse(
          Json.MAPPER.readTree(readFully(channel, 8, (int) length).array()), 8 + length, size);
    } catch (JsonProcessingException | java.io.CharConversionException e) {
      throw damaged(file, "its header is not JSON", e);
    } catch (ArithmeticException e) {
      throw damaged(file, "a tensor has an impossible size", e);
    } catch (BadInputException e) {
      throw damaged(file, String.valueOf(e.getMessage()), e);
    }
  }

  /** The bytes that precede the data of {@code tensors}, stored in this order with no gaps. */
  public static ByteBuffer encode(Map<String, Layout> tensors, Map<String, String> metadata)
      throws IOException {
    ObjectNode root = Json.object();
    if (!metadata.isEmpty()) {
      new TreeMap<>(metadata).forEach(root.putObject(METADATA)::put);
    }
    long offset = 0;
    for (Map.Entry<String, Layout> named : tensors.entrySet()) {
      Require.that(!named.getKey().equals(METADATA), METADATA + " cannot name a tensor");
      Layout tensor = named.getValue();
      ObjectNode entry = root.putObject(named.getKey()).put("dtype", nameOf(tensor.dtype()));
      tensor.shape().forEach(entry.putArray("shape")::add);
      long end =
          offset
              + tensor.shape().stream().reduce((long) tensor.dtype().bytes(), Math::multiplyExact);
      entry.putArray("data_offsets").add(offset).add(end);
      offset = end;
    }
    byte[] json = Json.MAPPER.writeValueAsBytes(root);
    int padded = (json.length + 7) / 8 * 8;
    Require.that(padded <= MAX_BYTES, "too many tensors for one file: " + tensors.size());
    ByteBuffer header =
        ByteBuffer.allocate(8 + padded).order(ByteOrder.LITTLE_ENDIAN).putLong(padded).put(json);
    while (header.hasRemaining()) {
      header.put((byte) ' ');
    }
    return header.flip();
  }

  public static ByteBuffer readFully(FileChannel channel, long position, int length)
      throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    while (buffer.hasRemaining()) {
      if (channel.read(buffer, position + buffer.position()) < 0) {
        throw new EOFException("it ends early");
      }
    }
    return buffer;
  }

  private static SafetensorsHeader parse(JsonNode root, long dataStart, long fileSize) {
    Require.that(root.isObject(), "its header is not a JSON object");
    Map<String, String> metadata = new TreeMap<>();
    root.path(METADATA)
        .properties()
        .forEach(pair -> metadata.put(pair.getKey(), pair.getValue().asText()));
    List<Map.Entry<String, Entry>> listed = new ArrayList<>();
    for (Map.Entry<String, JsonNode> pair : root.properties()) {
      if (!pair.getKey().equals(METADATA)) {
        listed.add(
            Map.entry(
                pair.getKey(), entry(Spelling.quote(pair.getKey()), pair.getValue(), dataStart)));
      }
    }
    listed.sort(
        Map.Entry.comparingByValue(
            Comparator.comparingLong(Entry::offset).thenComparingLong(Entry::bytes)));
    Map<String, Entry> entries = new LinkedHashMap<>();
    long end = dataStart;
    for (Map.Entry<String, Entry> pair : listed) {
      Require.that(
          pair.getValue().offset() == end,
          Spelling.quote(pair.getKey()) + " overlaps another tensor or leaves a gap");
      end = Math.addExact(end, pair.getValue().bytes());
      entries.put(pair.getKey(), pair.getValue());
    }
    Require.that(end == fileSize, "it has " + fileSize + " bytes, but its header describes " + end);
    return new SafetensorsHeader(entries, metadata);
  }

  private static Entry entry(String name, JsonNode node, long dataStart) {
    DType type =
        Arrays.stream(DType.values())
            .filter(each -> nameOf(each).equals(node.path("dtype").asText()))
            .findFirst()
            .orElseThrow(() -> new BadInputException(name + " has an unsupported dtype"));
    List<Long> shape = counts(name, node.path("shape"));
    List<Long> offsets = counts(name, node.path("data_offsets"));
    long bytes = shape.stream().reduce((long) type.bytes(), Math::multiplyExact);
    Require.that(
        offsets.size() == 2 && offsets.get(1) - offsets.get(0) == bytes,
        name + " has the shape " + shape + ", which does not match its offsets " + offsets);
    return new Entry(type, shape, Math.addExact(dataStart, offsets.get(0)), bytes);
  }

  private static List<Long> counts(String name, JsonNode array) {
    boolean valid = array.isArray() && array.size() <= MAX_DIMENSIONS;
    List<Long> counts = new ArrayList<>();
    for (JsonNode count : array) {
      valid &= count.isIntegralNumber() && count.canConvertToLong() && count.longValue() >= 0;
      counts.add(count.longValue());
    }
    Require.that(valid, name + " has a malformed shape or offsets");
    return counts;
  }

  private static BadInputException damaged(Path file, String reason, Exception cause) {
    return new BadInputException(file + " is not a usable safetensors file: " + reason, cause);
  }

  /** How a header spells a type: F32, BF16, I64, U8, BOOL. */
  private static String nameOf(DType type) {
    return type.name().replace("FLOAT", "F").replace("UINT", "U").replace("INT", "I");
  }
}
