package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.RowIndex;
import dev.lockstep.strategy.internal.SparseTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One server's part of a gradient. Its tensors belong to no scope, since a step's slices wait for
 * each other.
 */
record Gradient(BitSet used, Tensor dense, List<Rows> tables) implements AutoCloseable {
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Rows(long[] ids, Tensor values) {}

  /** Checks all of it, so that one which is refused changes nothing. */
  static Gradient read(Packet.Reader in, long denseLength, List<TablePart> parts) {
    BitSet used = BitSet.valueOf(in.bytes());
    Tensor dense = floats(in.bytes(), "the dense gradient", denseLength);
    List<Rows> tables = new ArrayList<>();
    for (TablePart part : parts) {
      long[] ids = in.wholes();
      part.requireOwn(ids);
      Require.that(ids.length == 0 || part.spec.trainable(), part.spec.name() + " is frozen");
      tables.add(
          new Rows(
              ids,
              floats(in.bytes(), "the gradient of " + part.spec.name(), ids.length, part.width())));
    }
    Gradient gradient = new Gradient(used, dense, tables);
    Require.that(Double.isFinite(gradient.squares()), "the gradient is not finite");
    return gradient.kept();
  }

  /** Adds them up in the order given. */
  static Gradient sum(List<Gradient> slices) {
    Gradient first = slices.get(0);
    BitSet used = new BitSet();
    Tensor dense = first.dense.zerosLike();
    for (Gradient slice : slices) {
      used.or(slice.used);
      dense.addInPlace(slice.dense, 1);
    }
    return new Gradient(
            used,
            dense,
            IntStream.range(0, first.tables.size())
                .mapToObj(
                    table -> merge(slices.stream().map(slice -> slice.tables.get(table)).toList()))
                .toList())
        .kept();
  }

  static Tensor floats(byte[] bytes, String what, long... shape) {
    long expected = Arrays.stream(shape).reduce(Float.BYTES, Math::multiplyExact);
    Require.that(
        bytes.length == expected,
        what + " has " + bytes.length + " bytes, and must have " + expected);
    return Tensor.ofBytes(bytes, DType.FLOAT32, shape);
  }

  double squares() {
    return tensors()
        .map(each -> each.reshape(each.numel()))
        .mapToDouble(flat -> flat.dot(flat).item())
        .sum();
  }

  void scale(double factor) {
    if (factor != 1) {
      tensors().forEach(each -> each.mulInPlace(factor));
    }
  }

  @Override
  public void close() {
    tensors().forEach(Tensor::close);
  }

  private Gradient kept() {
    tensors().forEach(Tensor::keep);
    return this;
  }

  private Stream<Tensor> tensors() {
    return Stream.concat(Stream.of(dense), tables.stream().map(Rows::values));
  }

  private static Rows merge(List<Rows> parts) {
    RowIndex index = new RowIndex(parts.stream().mapToInt(part -> part.ids.length).sum());
    long[] places =
        parts.stream().flatMapToLong(part -> Arrays.stream(part.ids)).map(index::add).toArray();
    return new Rows(
        index.ids(),
        SparseTable.sumInto(
            Tensor.cat(parts.stream().map(Rows::values).toList(), 0), places, index.size()));
  }
}
