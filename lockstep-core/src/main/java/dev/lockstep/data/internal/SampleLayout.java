package dev.lockstep.data.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.LongStream;

/** The tensors of a stream's samples, which lie end to end in one array of bytes. */
public record SampleLayout(List<Part> parts) {
  public record Part(String name, boolean label, DType type, List<Long> shape) {
    static Part of(String name, boolean label, Tensor tensor) {
      return new Part(name, label, tensor.dtype(), Arrays.stream(tensor.shape()).boxed().toList());
    }

    LongStream sizes() {
      return shape.stream().mapToLong(size -> size);
    }

    int bytes() {
      return Math.toIntExact(shape.stream().reduce((long) type.bytes(), Math::multiplyExact));
    }
  }

  public static SampleLayout of(TensorBatch<?> sample) {
    List<Part> parts = new ArrayList<>();
    sample.inputs().asMap().forEach((name, tensor) -> parts.add(Part.of(name, false, tensor)));
    sample.labels().asMap().forEach((name, tensor) -> parts.add(Part.of(name, true, tensor)));
    return new SampleLayout(parts);
  }

  public static byte[] bytesOf(TensorBatch<?> sample) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    sample.tensors().forEach(tensor -> all.writeBytes(tensor.toBytes()));
    return all.toByteArray();
  }

  /** In the current scope. */
  public <B> B batchOf(List<byte[]> samples, BiFunction<Tensors, Tensors, B> ofInputsAndLabels) {
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    Map<String, Tensor> labels = new LinkedHashMap<>();
    int offset = 0;
    for (Part part : parts) {
      int bytes = part.bytes();
      byte[] column = new byte[Math.multiplyExact(bytes, samples.size())];
      for (int row = 0; row < samples.size(); row++) {
        System.arraycopy(samples.get(row), offset, column, row * bytes, bytes);
      }
      long[] shape = LongStream.concat(LongStream.of(samples.size()), part.sizes()).toArray();
      (part.label() ? labels : inputs).put(part.name(), Tensor.ofBytes(column, part.type(), shape));
      offset += bytes;
    }
    return ofInputsAndLabels.apply(Tensors.of(inputs), Tensors.of(labels));
  }

  static SampleLayout read(Packet.Reader in) {
    List<Part> parts = new ArrayList<>();
    for (long left = in.whole(); left > 0; left--) {
      String name = in.text();
      boolean label = in.whole() == 1;
      DType type = DType.valueOf(in.text());
      parts.add(new Part(name, label, type, Arrays.stream(in.wholes()).boxed().toList()));
    }
    return new SampleLayout(parts);
  }

  Packet write(Packet out) {
    out.put(parts.size());
    for (Part part : parts) {
      out.put(part.name())
          .put(part.label() ? 1 : 0)
          .put(part.type().name())
          .put(part.sizes().toArray());
    }
    return out;
  }
}
