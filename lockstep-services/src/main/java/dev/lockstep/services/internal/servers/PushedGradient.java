package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/**
 * One server's part of a worker's gradient. Its tensors belong to no scope, since a step's slices
 * wait for each other.
 *
 * @param rows by the server's own row numbers
 */
record PushedGradient(BitSet used, Tensor dense, Gradients rows) implements AutoCloseable {
  /** Checks all of it, so that one which is refused changes nothing. */
  static PushedGradient read(Packet.Reader in, WeightStore store, List<TablePart> parts) {
    BitSet used = BitSet.valueOf(in.bytes()).get(0, store.updates.length);
    List<Tensor> values =
        new ArrayList<>(List.of(floats(in.bytes(), "the dense gradient", store.weights.numel())));
    List<long[]> ids = new ArrayList<>();
    for (TablePart part : parts) {
      long[] own = in.wholes();
      part.requireOwn(own);
      Require.that(own.length == 0 || part.spec.trainable(), part.spec.name() + " is frozen");
      ids.add(part.local(own));
      values.add(
          floats(in.bytes(), "the gradient of " + part.spec.name(), own.length, part.width()));
    }
    Require.that(Verdict.isFinite(Verdict.squares(values)), "the gradient is not finite");
    Gradients rows = Gradients.ofRows();
    for (int i = 0; i < parts.size(); i++) {
      if (ids.get(i).length > 0 && used.get(parts.get(i).spec.index())) {
        rows.addRows(parts.get(i).spec.index(), ids.get(i), values.get(i + 1));
      }
    }
    return new PushedGradient(used, values.get(0).keep(), rows);
  }

  static Tensor floats(byte[] bytes, String what, long... shape) {
    long expected = Arrays.stream(shape).reduce(Float.BYTES, Math::multiplyExact);
    Require.that(
        bytes.length == expected,
        what + " has " + bytes.length + " bytes, and must have " + expected);
    return Tensor.ofBytes(bytes, DType.FLOAT32, shape);
  }

  @Override
  public void close() {
    dense.close();
    rows.close();
  }
}
