package dev.lockstep.tensor.internal.onednn;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;

/**
 * A kernel on operands at fixed addresses. It uses as many threads as its maker's operations do.
 * One thread at a time runs it.
 */
public final class Primitive implements Runnable, AutoCloseable {
  private static final int IN_ORDER = 1;

  /** Of C's {@code dnnl_exec_arg_t}: a role and a handle, each in eight bytes. */
  private static final long ARGUMENT_BYTES = 2L * Long.BYTES;

  /** For the kernels of a model that is dropped without being closed. */
  private static final Cleaner CLEANER = Cleaner.create();

  private final NativeHandles handles = new NativeHandles();
  private final Cleaner.Cleanable cleanable = CLEANER.register(this, handles::close);
  private final List<Primitive> before = new ArrayList<>();
  private final List<Primitive> after = new ArrayList<>();
  private final long handle;
  private final long stream;
  private final int arguments;
  private final int turns;

  /** The arguments of each turn. */
  private final Memory table;

  Primitive(long description, List<PrimitiveBuilder.Argument> given) {
    long engine = Dnnl.engine();
    arguments = given.size();
    turns = given.stream().mapToInt(PrimitiveBuilder.Argument::turns).max().orElseThrow();
    try {
      handle = handles.own(made -> Dnnl.primitiveCreate(made, description), Dnnl::primitiveDestroy);
      stream = handles.own(made -> Dnnl.streamCreate(made, engine, IN_ORDER), Dnnl::streamDestroy);
      table = new Memory(ARGUMENT_BYTES * arguments * turns);
      for (int i = 0; i < arguments * turns; i++) {
        PrimitiveBuilder.Argument each = given.get(i % arguments);
        long address = each.address() + i / arguments * each.step();
        table.setLong(ARGUMENT_BYTES * i, each.role());
        table.setLong(
            ARGUMENT_BYTES * i + Long.BYTES,
            handles.own(
                made -> Dnnl.memoryCreate(made, each.layout(), engine, address),
                Dnnl::memoryDestroy));
      }
    } catch (RuntimeException e) {
      cleanable.clean();
      throw e;
    }
  }

  /** Takes over a copy that runs before each run of this kernel, or after it. */
  Primitive with(Primitive copy, boolean later) {
    (later ? after : before).add(copy);
    return this;
  }

  @Override
  public void run() {
    try {
      before.forEach(Primitive::run);
      for (int turn = 0; turn < turns; turn++) {
        Dnnl.check(
            Dnnl.primitiveExecute(
                handle,
                stream,
                arguments,
                Pointer.nativeValue(table) + ARGUMENT_BYTES * arguments * turn));
      }
      after.forEach(Primitive::run);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public void close() {
    before.forEach(Primitive::close);
    after.forEach(Primitive::close);
    cleanable.clean();
    table.close();
  }
}
