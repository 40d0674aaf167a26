package dev.lockstep.tensor.internal.onednn;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Describes one {@link Primitive} to oneDNN. The descriptions are large, and end with it. */
final class PrimitiveBuilder {
  static final int SOURCE = 0x1;
  static final int RESULT = 0x11;
  private static final int SCRATCHPAD = 0x50;
  private static final int SCALES = 0x1000;
  private static final int POST_OP = 0x8000;
  private static final int SECOND_SOURCE = 0x2;
  private static final int ANY_LAYOUT = 1;
  private static final int CHANNELS_LAST = 22;
  private static final int USERS_SCRATCHPAD = 1;
  private static final int ARGUMENT_LAYOUT = 0xff;
  private static final int MOST_DIMS = 12;
  private static final long PAGE = 4096;

  /** An operand, with oneDNN's codes for its role and layout. */
  record Argument(int role, long address, long layout, int turns, long step) {
    Argument(int role, long address, long layout) {
      this(role, address, layout, 1, 0);
    }

    Argument as(int other) {
      return new Argument(other, address, layout);
    }
  }

  /** An operand that the kernel has in a layout of its own choice, in the scratchpad. */
  private record Packed(Argument plain, boolean isResult) {}

  private final long engine = Dnnl.engine();
  private final NativeHandles handles;
  private final List<Argument> arguments = new ArrayList<>();
  private final long attributes;
  private @Nullable Packed packed;

  private PrimitiveBuilder(NativeHandles handles) {
    this.handles = handles;
    attributes = handles.own(Dnnl::primitiveAttrCreate, Dnnl::primitiveAttrDestroy);
    Dnnl.check(Dnnl.primitiveAttrSetScratchpadMode(attributes, USERS_SCRATCHPAD));
    Dnnl.check(Dnnl.primitiveAttrSetDeterministic(attributes, 1));
  }

  /** {@code description} gives the builder its operands, and returns what the kernel is to be. */
  static Primitive build(Scratchpad scratch, ToLongFunction<PrimitiveBuilder> description) {
    return build(scratch, 0, description);
  }

  /** The first {@code taken} bytes of the scratchpad are left alone. */
  private static Primitive build(
      Scratchpad scratch, long taken, ToLongFunction<PrimitiveBuilder> description) {
    try (NativeHandles handles = new NativeHandles()) {
      PrimitiveBuilder builder = new PrimitiveBuilder(handles);
      return builder.compile(description.applyAsLong(builder), scratch, taken);
    }
  }

  /** Has one of oneDNN's functions describe a kernel, with this one's engine and attributes. */
  interface Description {
    int create(long[] made, long engine, long attributes);
  }

  long describe(Description function) {
    return handles.own(
        made -> function.create(made, engine, attributes), Dnnl::primitiveDescDestroy);
  }

  /** Adds an operand, and returns its description; 0 for none. */
  long operand(int role, @Nullable Operand operand) {
    return operand == null ? 0 : add(role, operand, layout(operand.geometry()));
  }

  /**
   * As {@link #operand}, for images that lie channels last. With one channel, strides cannot say
   * so.
   */
  long images(int role, Operand operand) {
    return add(role, operand, tagged(operand.geometry(), CHANNELS_LAST));
  }

  /** As {@link #operand}, for the one that each run copies to or from the kernel's best layout. */
  long packedOperand(int role, Operand operand, boolean isResult) {
    packed =
        new Packed(new Argument(role, operand.address(), layout(operand.geometry())), isResult);
    return tagged(operand.geometry(), ANY_LAYOUT);
  }

  long layout(Geometry of) {
    long[] strides = of.strides();
    // A dimension of 1 may have any stride, but only that of a matrix by rows or by columns gets a
    // quick kernel.
    boolean byColumns = of.dim() == 2 && of.size(1) > 1 && strides[1] > 1;
    for (int dim = of.dim() - 1; dim >= 0; dim--) {
      if (of.size(dim) == 1) {
        strides[dim] = 1;
        for (int inner = dim + 1; inner < of.dim() && !byColumns; inner++) {
          strides[dim] = Math.max(strides[dim], strides[inner] * of.size(inner));
        }
      }
    }
    return handles.own(
        made ->
            Dnnl.memoryDescCreateWithStrides(
                made, of.dim(), padded(of.shape()), code(of.type()), padded(strides)),
        Dnnl::memoryDescDestroy);
  }

  private long tagged(Geometry of, int tag) {
    return handles.own(
        made ->
            Dnnl.memoryDescCreateWithTag(made, of.dim(), padded(of.shape()), code(of.type()), tag),
        Dnnl::memoryDescDestroy);
  }

  private long add(int role, Operand operand, long description) {
    arguments.add(
        new Argument(role, operand.address(), description, operand.turns(), operand.step()));
    return description;
  }

  /** Multiplies the source by the number that {@code factor} holds at each run. */
  void scaleSource(@Nullable Operand factor) {
    if (factor != null) {
      Dnnl.check(Dnnl.primitiveAttrSetScalesMask(attributes, SOURCE, 0));
      operand(SCALES | SOURCE, factor.view(1));
    }
  }

  /** For a result of so many dimensions. */
  void append(List<PostOp> postOps, int dims) {
    long list = handles.own(Dnnl::postOpsCreate, Dnnl::postOpsDestroy);
    long[] single = LongStream.range(0, dims).map(dim -> 1).toArray();
    for (int i = 0; i < postOps.size(); i++) {
      PostOp.Kind kind = postOps.get(i).kind();
      Operand other = postOps.get(i).operand();
      if (other != null) {
        long description =
            operand(
                POST_OP * (i + 1) | SECOND_SOURCE,
                other.geometry().numel() == 1 ? other.view(single) : other);
        Dnnl.check(Dnnl.postOpsAppendBinary(list, kind.algorithm, description));
      } else if (kind == PostOp.Kind.ACCUMULATE) {
        Dnnl.check(Dnnl.postOpsAppendSum(list, kind.alpha, 0, 0));
      } else {
        Dnnl.check(Dnnl.postOpsAppendEltwise(list, kind.algorithm, kind.alpha, 0));
      }
    }
    Dnnl.check(Dnnl.primitiveAttrSetPostOps(attributes, list));
  }

  /** Describes a copy between two layouts. */
  long reorder(long from, long to) {
    return describe(
        (made, on, with) -> Dnnl.reorderPrimitiveDescCreate(made, from, on, to, on, with));
  }

  /** oneDNN reads whole arrays of its most dimensions. */
  static long[] padded(long[] sizes) {
    return Arrays.copyOf(sizes, MOST_DIMS);
  }

  private Primitive compile(long description, Scratchpad scratch, long taken) {
    if (packed == null) {
      return withScratchpad(description, scratch, taken);
    }
    Argument plain = packed.plain();
    boolean isResult = packed.isResult();
    long best = Dnnl.primitiveDescQueryMd(description, ARGUMENT_LAYOUT, plain.role());
    long bytes = (Dnnl.memoryDescGetSize(best) + PAGE - 1) / PAGE * PAGE;
    Argument own = new Argument(plain.role(), scratch.reserve(bytes), best);
    arguments.add(own);
    Argument from = isResult ? own : plain;
    Argument to = isResult ? plain : own;
    Primitive packing =
        build(
            scratch,
            bytes,
            copy -> {
              Collections.addAll(copy.arguments, from.as(SOURCE), to.as(RESULT));
              return copy.reorder(from.layout(), to.layout());
            });
    return withScratchpad(description, scratch, bytes).with(packing, isResult);
  }

  private Primitive withScratchpad(long description, Scratchpad scratch, long taken) {
    long layout = Dnnl.primitiveDescQueryMd(description, ARGUMENT_LAYOUT, SCRATCHPAD);
    long bytes = Dnnl.memoryDescGetSize(layout);
    if (bytes > 0) {
      arguments.add(new Argument(SCRATCHPAD, scratch.reserve(taken + bytes) + taken, layout));
    }
    return new Primitive(description, arguments);
  }

  private static int code(DType type) {
    return switch (type) {
      case FLOAT32 -> 3;
      case BFLOAT16 -> 2;
      case UINT8 -> 6;
      default -> throw new IllegalArgumentException("oneDNN is not given " + type);
    };
  }
}
