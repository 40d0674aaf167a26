package dev.lockstep.comm.internal.transport;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntBinaryOperator;

/**
 * Moves parts of a tensor between ranks by all-to-all, in rounds of a few megabytes: malloc keeps
 * whatever a larger round would take.
 *
 * @param peers the most ranks that any one sends to, or receives from
 */
record PartExchange(Transport transport, List<Tensor> parts, int peers) {
  static final int NONE = -1;

  private static final long ROUND_BYTES = 4 << 20;
  private static final long LEAST_PIECE_BYTES = 64 << 10;

  /**
   * @param route from a sender and a receiver, gives the number of the part that travels, or {@link
   *     #NONE}
   * @param combine takes a piece of the receiver's part and the sender's, for one sender after
   *     another
   */
  void run(IntBinaryOperator route, BiConsumer<Tensor, Tensor> combine) {
    int rank = transport.rank();
    long most = Math.max(LEAST_PIECE_BYTES, ROUND_BYTES / peers) / parts.get(0).dtype().bytes();
    long longest = transport.size() == 1 ? 0 : Arrays.stream(lengths(parts)).max().orElseThrow();
    for (long done = 0; done < longest; done += most) {
      try (Scope scope = Scope.open()) {
        List<Tensor> outgoing = new ArrayList<>();
        List<Tensor> incoming = new ArrayList<>();
        for (int other = 0; other < transport.size(); other++) {
          outgoing.add(piece(other == rank ? NONE : route.applyAsInt(rank, other), done, most));
          incoming.add(piece(other == rank ? NONE : route.applyAsInt(other, rank), done, most));
        }
        Tensor received =
            transport.allToAll(Tensor.cat(outgoing, 0), lengths(outgoing), lengths(incoming));
        long offset = 0;
        for (Tensor into : incoming) {
          if (into.numel() > 0) {
            combine.accept(into, received.narrow(0, offset, into.numel()));
            offset += into.numel();
          }
        }
      }
    }
  }

  private Tensor piece(int part, long start, long most) {
    return part == NONE || start >= parts.get(part).numel()
        ? parts.get(0).narrow(0, 0, 0)
        : parts.get(part).narrow(0, start, Math.min(most, parts.get(part).numel() - start));
  }

  private static long[] lengths(List<Tensor> tensors) {
    return tensors.stream().mapToLong(Tensor::numel).toArray();
  }
}
