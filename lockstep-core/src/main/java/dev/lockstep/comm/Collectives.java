package dev.lockstep.comm;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.transport.Transport;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Share;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The public operations of a group: each copies its arguments, compares the calls, and then sends.
 */
record Collectives(Group group) {
  private static final byte[] NOTHING = new byte[0];

  Pending<Tensor> allReduce(Tensor values, Reduction reduction) {
    requireReducible(values, reduction);
    String call = "allReduce(" + describe(values, 0) + ", " + reduction + ")";
    return start(
        values,
        own -> own.isSparse() ? sparseSum(call, own, reduction) : reduce(call, own, reduction));
  }

  Pending<Tensor> broadcast(Tensor values, int root) {
    Require.that(
        root >= 0 && root < group.size(),
        "the root is " + root + ", but the ranks go from 0 to " + (group.size() - 1));
    requireDense("broadcast", values);
    String call = "broadcast(" + describe(values, 0) + ", from " + root + ")";
    return start(values, own -> overwrite(call, own, root));
  }

  Pending<List<Tensor>> allGather(Tensor values) {
    requireDense("allGather", values);
    String call = "allGather(" + describe(values, 1) + ")";
    return start(List.of(values), own -> gatherRows(call, own.get(0)), all -> all);
  }

  /** Gloo's own sends as many bytes as an all-reduce; an all-to-all and a sum take half. */
  Pending<Tensor> reduceScatter(Tensor values, Reduction reduction) {
    requireDense("reduceScatter", values);
    requireReducible(values, reduction);
    Require.that(values.dim() > 0, "reduceScatter needs rows to share out, not a scalar");
    String call = "reduceScatter(" + describe(values, 0) + ", " + reduction + ")";
    return start(values, own -> scatter(call, own, reduction));
  }

  Pending<List<Tensor>> allToAll(List<Tensor> parts) {
    String needed = "allToAll needs a part for each of " + Spelling.count(group.size(), "rank");
    Require.that(parts.size() == group.size(), needed + ", not " + parts.size());
    parts.forEach(part -> requireDense("allToAll", part));
    List<String> kinds = parts.stream().map(part -> describe(part, 1)).distinct().toList();
    Require.that(
        kinds.size() == 1,
        "the parts of an allToAll may differ only in their first dimension, but there are "
            + Spelling.list(kinds));
    return start(parts, own -> swap("allToAll(" + kinds.get(0) + ")", own), all -> all);
  }

  Pending<Boolean> barrier() {
    return start(
        List.of(),
        own -> {
          group.exchange("barrier", NOTHING);
          return List.of();
        },
        none -> true);
  }

  private Tensor overwrite(String call, Tensor own, int root) {
    group.exchange(call, NOTHING);
    return group.transport().overwrite(own, root);
  }

  private Tensor reduce(String call, Tensor own, Reduction reduction) {
    group.exchange(call, NOTHING);
    Tensor sum = own.dtype() == DType.INT16 ? own.to(DType.INT32) : own;
    group.transport().allReduce(sum, opOf(reduction));
    return finish(sum, reduction).to(own.dtype());
  }

  private Tensor scatter(String call, Tensor own, Reduction reduction) {
    List<Tensor> parts = new ArrayList<>();
    for (int rank = 0; rank < group.size(); rank++) {
      Share share = Share.of(own.size(0), rank, group.size());
      parts.add(own.narrow(0, share.start(), share.length()));
    }
    BinaryOperator<Tensor> combine =
        switch (opOf(reduction)) {
          case MIN -> Tensor::minimum;
          case MAX -> Tensor::maximum;
          case SUM -> Tensor::add;
        };
    return finish(swap(call, parts).stream().reduce(combine).orElseThrow(), reduction);
  }

  private List<Tensor> gatherRows(String call, Tensor own) {
    long[] rows =
        group.exchange(call, new Packet().put(rowsOf(own)).bytes()).stream()
            .mapToLong(bytes -> new Packet.Reader(bytes).whole())
            .toArray();
    long rowBytes = rowBytes(own);
    long mostBytes = Arrays.stream(rows).max().orElseThrow() * rowBytes;
    Tensor all = group.transport().allGather(Transport.padded(TensorBytes.of(own), mostBytes));
    return IntStream.range(0, rows.length)
        .mapToObj(
            rank -> like(own, rows[rank], all.select(0, rank).narrow(0, 0, rows[rank] * rowBytes)))
        .toList();
  }

  private List<Tensor> swap(String call, List<Tensor> parts) {
    Tensor first = parts.get(0);
    double[] sent = parts.stream().mapToDouble(part -> (double) rowsOf(part)).toArray();
    long[] rows =
        group.exchange(call, new Packet().put(sent).bytes()).stream()
            .mapToLong(bytes -> (long) new Packet.Reader(bytes).numbers()[group.rank()])
            .toArray();
    long rowBytes = rowBytes(first);
    Tensor bytes = Tensor.cat(parts.stream().map(TensorBytes::of).toList(), 0);
    long[] sentBytes = parts.stream().mapToLong(part -> rowsOf(part) * rowBytes).toArray();
    long[] receivedBytes = Arrays.stream(rows).map(count -> count * rowBytes).toArray();
    Tensor all = group.transport().allToAll(bytes, sentBytes, receivedBytes);
    List<Tensor> received = new ArrayList<>();
    long offset = 0;
    for (long count : rows) {
      received.add(like(first, count, all.narrow(0, offset, count * rowBytes)));
      offset += count * rowBytes;
    }
    return received;
  }

  /** Only the rows that a rank has are sent, each once. */
  private Tensor sparseSum(String call, Tensor own, Reduction reduction) {
    Tensor merged = coalesced(own);
    Tensor indices = Tensor.call("_indices", merged).get(0);
    String exact = call + " with " + Spelling.count(indices.size(0), "sparse dimension");
    Tensor allIndices =
        Tensor.cat(gatherRows(exact, indices.transpose(0, 1).contiguous()), 0).transpose(0, 1);
    Tensor allValues =
        Tensor.cat(gatherRows(exact, Tensor.call("_values", merged).get(0).contiguous()), 0);
    Tensor sums = finish(allValues, reduction);
    String constructor = "sparse_coo_tensor.indices_size";
    return coalesced(Tensor.call(constructor, allIndices, sums, own.shape(), own.dtype()).get(0));
  }

  private Tensor finish(Tensor sum, Reduction reduction) {
    return reduction == Reduction.MEAN ? sum.div((double) group.size()) : sum;
  }

  private Pending<Tensor> start(Tensor argument, UnaryOperator<Tensor> operation) {
    return start(List.of(argument), own -> List.of(operation.apply(own.get(0))), all -> all.get(0));
  }

  private <T> Pending<T> start(
      List<Tensor> arguments,
      UnaryOperator<List<Tensor>> operation,
      Function<List<Tensor>, T> shape) {
    List<Tensor> copies = arguments.stream().map(Collectives::keptCopy).toList();
    CompletableFuture<List<Tensor>> future = group.submit(() -> run(operation, copies));
    return new Pending<>() {
      @Override
      public boolean isDone() {
        return future.isDone();
      }

      @Override
      public T await() {
        List<Tensor> results = group.await(future);
        T adopted = shape.apply(results.stream().map(Tensor::detach).toList());
        results.forEach(Tensor::close);
        return adopted;
      }
    };
  }

  private static Tensor keptCopy(Tensor values) {
    try (Scope scope = Scope.open()) {
      return values.isSparse()
          ? DeviceTensors.toHost(values.detach()).copy().keep()
          : Tensor.empty(values.dtype(), values.shape()).copyFrom(values.detach()).keep();
    }
  }

  private static List<Tensor> run(UnaryOperator<List<Tensor>> operation, List<Tensor> copies) {
    try {
      return operation.apply(copies).stream().map(result -> result.detach().keep()).toList();
    } finally {
      copies.forEach(Tensor::close);
    }
  }

  private static Transport.Op opOf(Reduction reduction) {
    return switch (reduction) {
      case MIN -> Transport.Op.MIN;
      case MAX -> Transport.Op.MAX;
      case SUM, MEAN -> Transport.Op.SUM;
    };
  }

  private static Tensor coalesced(Tensor sparse) {
    return Tensor.call("coalesce", sparse).get(0);
  }

  private static long rowsOf(Tensor values) {
    return values.dim() == 0 ? 1 : values.size(0);
  }

  private static long rowBytes(Tensor values) {
    return Arrays.stream(values.shape())
        .skip(1)
        .reduce(values.dtype().bytes(), Math::multiplyExact);
  }

  private static Tensor like(Tensor pattern, long rows, Tensor bytes) {
    long[] shape = pattern.shape();
    if (shape.length > 0) {
      shape[0] = rows;
    }
    return TensorBytes.as(bytes, pattern.dtype(), shape);
  }

  /** The first {@code free} dimensions may differ between ranks. */
  private static String describe(Tensor values, int free) {
    return (values.isSparse() ? "sparse " : "")
        + values.dtype()
        + IntStream.range(0, values.dim())
            .mapToObj(dim -> dim < free ? "any" : Long.toString(values.size(dim)))
            .collect(Collectors.joining(", ", "[", "]"));
  }

  private static void requireDense(String operation, Tensor values) {
    Require.that(!values.isSparse(), operation + " takes no sparse tensor");
  }

  private static void requireReducible(Tensor values, Reduction reduction) {
    Require.that(
        reduction != Reduction.MEAN || values.dtype().isFloatingPoint(),
        "a MEAN needs floating-point values, not " + values.dtype());
    Require.that(
        reduction != Reduction.SUM || values.dtype() != DType.BOOL,
        "a SUM needs numbers; for BOOL, MAX is any and MIN is all");
    Require.that(
        !values.isSparse() || reduction == Reduction.SUM || reduction == Reduction.MEAN,
        "sparse tensors take SUM or MEAN, not " + reduction);
  }
}
