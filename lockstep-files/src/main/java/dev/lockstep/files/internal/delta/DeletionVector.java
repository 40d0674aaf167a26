package dev.lockstep.files.internal.delta;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.lake.Part;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.LongPredicate;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * The rows that Delta has deleted from a file without writing it again: a Roaring bitmap.
 *
 * @param file null if the bitmap is in the log itself
 * @param descriptor the log's {@code deletionVector}
 */
record DeletionVector(Path root, @Nullable Path file, JsonNode descriptor)
    implements Part.Deletions {
  private static final int PORTABLE_BITMAP = 1681511377;
  private static final int UUID_DIGITS = 20;
  private static final String Z85 =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

  static DeletionVector of(Path root, JsonNode descriptor) {
    String place = descriptor.path("pathOrInlineDv").asText();
    String storage = descriptor.path("storageType").asText();
    if (storage.equals("i") || storage.equals("p")) {
      Path file = storage.equals("i") ? null : DeltaLog.locate(root, place);
      return new DeletionVector(root, file, descriptor);
    }
    int prefix = place.length() - UUID_DIGITS;
    Require.that(
        storage.equals("u") && prefix >= 0,
        "the log of " + root + " has a deletion vector of no known kind: " + descriptor);
    ByteBuffer id = ByteBuffer.wrap(decode(place.substring(prefix)));
    String name = "deletion_vector_" + new UUID(id.getLong(), id.getLong()) + ".bin";
    return new DeletionVector(
        root, root.resolve(place.substring(0, prefix)).resolve(name), descriptor);
  }

  @Override
  public List<Path> files() {
    return file == null ? List.of() : List.of(file);
  }

  @Override
  public LongPredicate load() {
    Path source = file == null ? root.resolve(DeltaLog.FOLDER) : file;
    try {
      byte[] bytes = file == null ? decode(descriptor.path("pathOrInlineDv").asText()) : read(file);
      DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
      requireIntact(Integer.reverseBytes(in.readInt()) == PORTABLE_BITMAP);
      Roaring64NavigableMap rows = new Roaring64NavigableMap();
      rows.deserializePortable(in);
      requireIntact(rows.getLongCardinality() == descriptor.path("cardinality").asLong());
      return rows::contains;
    } catch (IOException e) {
      throw Disk.cannotRead(source, e);
    }
  }

  /** In a file, a bitmap comes after its length and before its checksum. */
  private byte[] read(Path stored) throws IOException {
    try (DataInputStream in = new DataInputStream(Files.newInputStream(stored))) {
      in.skipNBytes(descriptor.path("offset").asLong(1));
      int length = in.readInt();
      requireIntact(length >= 0 && length == descriptor.path("sizeInBytes").asInt());
      byte[] bytes = in.readNBytes(length);
      CRC32 sum = new CRC32();
      sum.update(bytes);
      requireIntact(in.readInt() == (int) sum.getValue());
      return bytes;
    }
  }

  private static void requireIntact(boolean intact) throws IOException {
    if (!intact) {
      throw new IOException("a deletion vector in it is damaged");
    }
  }

  /** Z85 writes four bytes as five digits. */
  private static byte[] decode(String digits) {
    ByteBuffer bytes = ByteBuffer.allocate(digits.length() / 5 * 4);
    for (int start = 0; bytes.hasRemaining(); start += 5) {
      int word = 0;
      for (int i = start; i < start + 5; i++) {
        word = word * Z85.length() + Z85.indexOf(digits.charAt(i));
      }
      bytes.putInt(word);
    }
    return bytes.array();
  }
}
