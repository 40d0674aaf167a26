package dev.lockstep.tensor.internal.safetensors;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.internal.ElementType;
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

/** The table of contents of a safetensors file. */
public final class SafetensorsHeader {
  public static final int MAX_BYTES = 16 << 20;
  private static final String METADATA = "__metadata__";
  private static final int MAX_DIMENSIONS = 64;

  /** One tensor; {@code offset} counts from the start of the file. */
  public record Entry<T extends ElementType>(T type, List<Long> shape, long offset, long bytes) {
    public long[] sizes() {
      return shape.stream().mapToLong(Long::longValue).toArray();
    }
  }

  private SafetensorsHeader() {}

  /** The entries in the order of their bytes, checked against the file's length. */
  static <T extends ElementType> Map<String, Entry<T>> read(
      Path file, FileChannel channel, T[] types) throws IOException {
    try {
      long size = channel.size();
      Require.that(size >= 10, "it has only " + size + " bytes");
      long length =
          readFully(channel, 0, ByteBuffer.allocate(8)).order(ByteOrder.LITTLE_ENDIAN).getLong(0);
      Require.that(length >= 2 && length <= size - 8, "it is cut short, or in another format");
      Require.that(
          length <= MAX_BYTES,
          "its header has " + length + " bytes, and the limit is " + MAX_BYTES);
      byte[] json = readFully(channel, 8, ByteBuffer.allocate((int) length)).array();
      return parse(Json.MAPPER.readTree(json), 8 + length, size, types);
    } catch (JsonProcessingException | java.io.CharConversionException e) {
      throw damaged(file, "its header is not JSON", e);
    } catch (ArithmeticException e) {
      throw damaged(file, "a tensor has an impossible size", e);
    } catch (BadInputException e) {
      throw damaged(file, String.valueOf(e.getMessage()), e);
    }
  }

  /** The bytes that precede the data of {@code tensors}, stored in this order with no gaps. */
  static ByteBuffer encode(List<Map.Entry<String, SafetensorsWriter.Content>> tensors)
      throws IOException {
    ObjectNode root = Json.object();
    root.putObject(METADATA).put("format", "pt");
    long offset = 0;
    for (var named : tensors) {
      Require.that(!named.getKey().equals(METADATA), METADATA + " cannot name a tensor");
      SafetensorsWriter.Content tensor = named.getValue();
      ObjectNode entry = root.putObject(named.getKey()).put("dtype", nameOf(tensor.dtype()));
      tensor.shape().forEach(entry.putArray("shape")::add);
      long end = offset + bytesOf(tensor.dtype(), tensor.shape());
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

  static ByteBuffer readFully(FileChannel channel, long position, ByteBuffer buffer)
      throws IOException {
    while (buffer.hasRemaining()) {
      if (channel.read(buffer, position + buffer.position()) < 0) {
        throw new EOFException("it ends early");
      }
    }
    return buffer;
  }

  private static <T extends ElementType> Map<String, Entry<T>> parse(
      JsonNode root, long dataStart, long fileSize, T[] types) {
    Require.that(root.isObject(), "its header is not a JSON object");

    List<Map.Entry<String, Entry<T>>> listed = new ArrayList<>();
    for (Map.Entry<String, JsonNode> pair : root.properties()) {
      if (!pair.getKey().equals(METADATA)) {
        String name = pair.getKey();
        listed.add(Map.entry(name, entry(Spelling.quote(name), pair.getValue(), dataStart, types)));
      }
    }
    listed.sort(
        Map.Entry.comparingByValue(
            Comparator.<Entry<T>>comparingLong(Entry::offset).thenComparingLong(Entry::bytes)));
    Map<String, Entry<T>> entries = new LinkedHashMap<>();
    long end = dataStart;
    for (Map.Entry<String, Entry<T>> pair : listed) {
      Require.that(
          pair.getValue().offset() == end,
          Spelling.quote(pair.getKey()) + " overlaps another tensor or leaves a gap");
      end = Math.addExact(end, pair.getValue().bytes());
      entries.put(pair.getKey(), pair.getValue());
    }
    Require.that(end == fileSize, "it has " + fileSize + " bytes, but its header describes " + end);
    return entries;
  }

  private static <T extends ElementType> Entry<T> entry(
      String name, JsonNode node, long dataStart, T[] types) {
    T type =
        Arrays.stream(types)
            .filter(each -> nameOf(each).equals(node.path("dtype").asText()))
            .findFirst()
            .orElseThrow(() -> new BadInputException(name + " has an unsupported dtype"));
    List<Long> shape = counts(name, node.path("shape"));
    List<Long> offsets = counts(name, node.path("data_offsets"));
    long bytes = bytesOf(type, shape);
    Require.that(
        offsets.size() == 2 && offsets.get(1) - offsets.get(0) == bytes,
        name + " has the shape " + shape + ", which does not match its offsets " + offsets);
    return new Entry<>(type, shape, Math.addExact(dataStart, offsets.get(0)), bytes);
  }

  private static long bytesOf(ElementType type, List<Long> shape) {
    return shape.stream().reduce((long) type.bytes(), Math::multiplyExact);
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
  private static String nameOf(ElementType type) {
    return type.name().replace("FLOAT", "F").replace("UINT", "U").replace("INT", "I");
  }
}
