package dev.lockstep.comm.internal.transport;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Gives every rank every rank's bytes, whose lengths none knows beforehand. */
public record ByteGather(Transport transport, int size) {
  private static final int HEAD_BYTES = 256;

  /** One round for the lengths and the first bytes, and a second only if any rank has more. */
  public List<byte[]> gather(byte[] own) {
    int room = HEAD_BYTES - Integer.BYTES;
    int sent = Math.min(room, own.length);
    ByteBuffer head = ByteBuffer.allocate(HEAD_BYTES).putInt(own.length).put(own, 0, sent);
    ByteBuffer heads = round(head.array());
    List<byte[]> all =
        IntStream.range(0, size)
            .mapToObj(each -> new byte[heads.getInt(each * HEAD_BYTES)])
            .toList();
    int rest = all.stream().mapToInt(bytes -> bytes.length - room).max().orElseThrow();
    ByteBuffer tails = rest > 0 ? round(Arrays.copyOfRange(own, sent, sent + rest)) : heads;
    for (int each = 0; each < size; each++) {
      byte[] bytes = all.get(each);
      heads.get(each * HEAD_BYTES + Integer.BYTES, bytes, 0, Math.min(room, bytes.length));
      if (bytes.length > room) {
        tails.get(each * rest, bytes, room, bytes.length - room);
      }
    }
    return all;
  }

  private ByteBuffer round(byte[] own) {
    try (Scope scope = Scope.open()) {
      return ByteBuffer.wrap(
          transport.allGather(Tensor.ofBytes(own, DType.UINT8, own.length)).toBytes());
    }
  }
}
