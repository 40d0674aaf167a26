package dev.lockstep.tensor.internal.onednn;

import static java.util.Objects.requireNonNull;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A kernel on operands at fixed addresses. It uses as many threads as its maker's operations do.
 * One thread at a time runs it.
 */
public final class Primitive implements Runnable, AutoCloseable {
  static final int SOURCE = 0x1;
  static final int RESULT = 0x11;
  private static final int SCRATCHPAD = 0x50;
  private static final int SCALES = 0x1000;
  private static final int POST_OP = 0x8000;
  private static final int SECOND_SOURCE = 0x2;
  private static final int ANY_LAYOUT = 1;
  private static final int CHANNELS_LAST = 22;
  private static final int USERS_SCRATCHPAD = 1;
  private static final int IN_ORDER = 1;
  private static final int ARGUMENT_LAYOUT = 0xff;
  private static final int MOST_DIMS = 12;
  private static final int MOST_ARGUMENTS = 16;
  private static final long PAGE = 4096;

  private record Argument(int role, long address, long description) {}

  /** An operand that the kernel has in a layout of its own choice, in scratch memory. */
  private record Packed(Argument plain, boolean isResult) {}

  private final long engine = Dnnl.engine();
  private final Deque<Runnable> frees = new ArrayDeque<>();
  private final List<Argument> arguments = new ArrayList<>();
  private final long attributes;

  /** C's array of {@code dnnl_exec_arg_t}: a role and a handle, each in eight bytes. */
  private final Memory table = new Memory(2L * Long.BYTES * MOST_ARGUMENTS);

  private @Nullable Packed packed;
  private @Nullable Primitive packing;
  private long handle;
  private long stream;

  private Primitive() {
    frees.push(table::close);
    attributes = own(Dnnl::primitiveAttrCreate, Dnnl::primitiveAttrDestroy);
    Dnnl.check(Dnnl.primitiveAttrSetScratchpadMode(attributes, USERS_SCRATCHPAD));
    Dnnl.check(Dnnl.primitiveAttrSetDeterministic(attributes, 1));
  }

  /** {@code description} gives the primitive its operands, and returns what it is to be. */
  static Primitive of(Scratchpad scratch, ToLongFunction<Primitive> description) {
    return of(scratch::reserve, description);
  }

  private static Primitive of(LongUnaryOperator scratch, ToLongFunction<Primitive> description) {
    Primitive primitive = new Primitive();
    try {
      primitive.compile(description.applyAsLong(primitive), scratch);
      return primitive;
    } catch (RuntimeException e) {
      primitive.close();
      throw e;
    }
  }

  @Override
  public void run() {
    if (packing != null && !requireNonNull(packed).isResult()) {
      packing.run();
    }
    Dnnl.check(Dnnl.primitiveExecute(handle, stream, arguments.size(), Pointer.nativeValue(table)));
    if (packing != null && requireNonNull(packed).isResult()) {
      packing.run();
    }
  }

  @Override
  public void close() {
    while (!frees.isEmpty()) {
      frees.pop().run();
    }
  }

  /** Has one of oneDNN's functions describe a kernel, with this one's engine and attributes. */
  interface Description {
    int create(long[] made, long engine, long attributes);
  }

  long describe(Description function) {
    return own(made -> function.create(made, engine, attributes), Dnnl::primitiveDescDestroy);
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
    return own(
        made ->
            Dnnl.memoryDescCreateWithStrides(
                made, of.dim(), padded(of.shape()), code(of.type()), padded(strides)),
        Dnnl::memoryDescDestroy);
  }

  private long tagged(Geometry of, int tag) {
    return own(
        made ->
            Dnnl.memoryDescCreateWithTag(made, of.dim(), padded(of.shape()), code(of.type()), tag),
        Dnnl::memoryDescDestroy);
  }

  private long add(int role, Operand operand, long description) {
    arguments.add(new Argument(role, operand.address(), description));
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
    long list = own(Dnnl::postOpsCreate, Dnnl::postOpsDestroy);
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

  private void compile(long description, LongUnaryOperator scratch) {
    handle = own(made -> Dnnl.primitiveCreate(made, description), Dnnl::primitiveDestroy);
    stream = own(made -> Dnnl.streamCreate(made, engine, IN_ORDER), Dnnl::streamDestroy);
    long before = 0;
    if (packed != null) {
      Argument plain = packed.plain();
      long best = Dnnl.primitiveDescQueryMd(description, ARGUMENT_LAYOUT, plain.role());
      before = (Dnnl.memoryDescGetSize(best) + PAGE - 1) / PAGE * PAGE;
      Argument own = new Argument(plain.role(), scratch.applyAsLong(before), best);
      arguments.add(own);
      pack(
          packed.isResult() ? own : plain, packed.isResult() ? plain : own, after(before, scratch));
    }
    long scratchpad = Dnnl.primitiveDescQueryMd(description, ARGUMENT_LAYOUT, SCRATCHPAD);
    long bytes = Dnnl.memoryDescGetSize(scratchpad);
    if (bytes > 0) {
      arguments.add(
          new Argument(SCRATCHPAD, after(before, scratch).applyAsLong(bytes), scratchpad));
    }
    for (int i = 0; i < arguments.size(); i++) {
      Argument each = arguments.get(i);
      table.setLong(2L * Long.BYTES * i, each.role());
      table.setLong(
          2L * Long.BYTES * i + Long.BYTES,
          own(
              made -> Dnnl.memoryCreate(made, each.description(), engine, each.address()),
              Dnnl::memoryDestroy));
    }
  }

  private void pack(Argument from, Argument to, LongUnaryOperator scratch) {
    packing =
        of(
            scratch,
            copy -> {
              copy.arguments.add(new Argument(SOURCE, from.address(), from.description()));
              copy.arguments.add(new Argument(RESULT, to.address(), to.description()));
              return copy.reorder(from.description(), to.description());
            });
    frees.push(packing::close);
  }

  /** Scratchpad whose first bytes are taken. */
  private static LongUnaryOperator after(long taken, LongUnaryOperator scratch) {
    return bytes -> scratch.applyAsLong(taken + bytes) + taken;
  }

  private long own(ToIntFunction<long[]> create, LongConsumer destroy) {
    long made = Dnnl.create(create);
    frees.push(() -> destroy.accept(made));
    return made;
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
