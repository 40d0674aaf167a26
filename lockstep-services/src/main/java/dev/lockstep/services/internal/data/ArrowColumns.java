package dev.lockstep.services.internal.data;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Require;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * A batch as Arrow columns: for each tensor, one of fixed-size binary rows, with its type and shape
 * as metadata.
 */
final class ArrowColumns {
  private static final String INPUT = "input.";
  private static final String LABEL = "label.";

  private ArrowColumns() {}

  static VectorSchemaRoot of(Batch batch, BufferAllocator allocator) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    batch.inputs().asMap().forEach((name, tensor) -> tensors.put(INPUT + name, tensor));
    batch.labels().asMap().forEach((name, tensor) -> tensors.put(LABEL + name, tensor));
    long bytes = 0;
    for (Tensor tensor : tensors.values()) {
      if (tensor.dim() == 0 || tensor.size(0) != batch.rows()) {
        throw new BadInputException(
            "the tensors of a batch must have the same rows, but it is " + batch);
      }
      bytes += tensor.numel() * tensor.dtype().bytes();
    }
    Require.that(
        bytes < Endpoint.MOST_BYTES,
        "a batch has " + (bytes >> 20) + " MiB, and the limit is " + (Endpoint.MOST_BYTES >> 20));
    List<FieldVector> columns = new ArrayList<>();
    if (batch.rows() > 0) {
      tensors.forEach((name, tensor) -> columns.add(column(name, tensor, allocator)));
    }
    return new VectorSchemaRoot(
        columns.stream().map(FieldVector::getField).toList(), columns, batch.rows());
  }

  /** In the current scope. */
  static Batch batchOf(VectorSchemaRoot root) {
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    Map<String, Tensor> labels = new LinkedHashMap<>();
    for (FieldVector column : root.getFieldVectors()) {
      Map<String, String> about = column.getField().getMetadata();
      String[] sizes = requireNonNull(about.get("shape")).split(",", -1);
      long[] shape = Arrays.stream(sizes).mapToLong(Long::parseLong).toArray();
      Tensor tensor = Tensor.empty(DType.valueOf(requireNonNull(about.get("dtype"))), shape);
      TensorBytes.fill(tensor, column.getDataBufferAddress(), column.getDataBuffer().capacity());
      (column.getName().startsWith(INPUT) ? inputs : labels)
          .put(column.getName().substring(INPUT.length()), tensor);
    }
    return new Batch(Tensors.of(inputs), Tensors.of(labels));
  }

  private static FieldVector column(String name, Tensor tensor, BufferAllocator allocator) {
    int rows = (int) tensor.size(0);
    long bytes = tensor.numel() * tensor.dtype().bytes();
    String shape =
        Arrays.stream(tensor.shape()).mapToObj(Long::toString).collect(Collectors.joining(","));
    Map<String, String> about = Map.of("dtype", tensor.dtype().name(), "shape", shape);
    FieldType type =
        new FieldType(false, new ArrowType.FixedSizeBinary((int) (bytes / rows)), null, about);
    FixedSizeBinaryVector column =
        new FixedSizeBinaryVector(new Field(name, type, null), allocator);
    // The column is the tensor's own memory, which Flight lets go of once it is sent.
    Tensor held = tensor.detach().toDense().contiguous().keep();
    try (ArrowBuf data =
        allocator.wrapForeignAllocation(
            new ForeignAllocation(bytes, TensorBytes.address(held)) {
              @Override
              protected void release0() {
                held.close();
              }
            })) {
      column.loadFieldBuffers(new ArrowFieldNode(rows, 0), List.of(allocator.getEmpty(), data));
    }
    return column;
  }
}
