package org.bytedeco.pytorch.nccl;

import com.sun.jna.NativeLibrary;
import java.util.Base64;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.javacpp.chrono.Milliseconds;
import org.bytedeco.pytorch.Backend;
import org.bytedeco.pytorch.Store;
import org.bytedeco.pytorch.StringVector;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorOptions;
import org.bytedeco.pytorch.TensorVector;
import org.bytedeco.pytorch.Work;
import org.bytedeco.pytorch.global.torch;

/**
 * libtorch's NCCL group for the pretended GPUs, as its source says that it behaves. An all-reduce
 * is only queued, and holds up its GPU until all members have queued theirs. An abort ends it with
 * part of the sum and no error. The values travel through the store.
 *
 * <p>The system property {@code simulated.nccl.fault} is {@code network} or {@code cuda}, and
 * strikes member 0 at its all-reduce number {@code simulated.nccl.at}.
 */
public final class ProcessGroupNCCL extends Pointer {
  /** None matters here. */
  public static final class Options extends Backend.Options {
    private Options() {
      super((Pointer) null);
    }

    public static Options create() {
      return new Options();
    }

    @Override
    public Backend.Options timeout(Milliseconds timeout) {
      return this;
    }
  }

  private static final NativeLibrary DRIVER = NativeLibrary.getInstance("libcuda.so.1");
  private static final Set<ProcessGroupNCCL> LIVE =
      Collections.newSetFromMap(new IdentityHashMap<>());
  private static final int SIGABRT_STATUS = 134;

  private final Store store;
  private final int rank;
  private final int size;
  private final boolean rethrowsCudaErrors = !"0".equals(variable("RETHROW_CUDA_ERRORS", "1"));
  private final boolean tearsDown = Set.of("1", "3").contains(variable("ASYNC_ERROR_HANDLING", "3"));
  private CompletableFuture<?> stream = CompletableFuture.completedFuture(true);
  private int queued;
  private volatile boolean aborted;
  private volatile torch.ErrorType error = torch.ErrorType.SUCCESS;

  public ProcessGroupNCCL(Store store, int rank, int size, Options options) {
    this.store = store.clone().retainReference();
    this.rank = rank;
    this.size = size;
    change(() -> LIVE.add(this));
  }

  public Work allreduce(TensorVector tensors) {
    if (aborted) {
      throw new RuntimeException("NCCL communicator was aborted on rank " + rank);
    }
    change(() -> queued++);
    int number = queued;
    boolean struck = rank == 0 && number == Integer.getInteger("simulated.nccl.at", 0);
    if (struck && System.getProperty("simulated.nccl.fault").equals("cuda")) {
      endProcessIf(rethrowsCudaErrors);
      throw new RuntimeException("CUDA error: an illegal memory access was encountered");
    } else if (struck) {
      error = torch.ErrorType.COMM_ERROR;
      endProcessIf(tearsDown);
    }
    Tensor values = new Tensor(tensors.get(0)).retainReference();
    int device = values.device().index();
    DRIVER.getFunction("simulatedHold").invokeVoid(new Object[] {device, 1});
    stream =
        stream.thenRunAsync(
            () -> {
              try (PointerScope scope = new PointerScope()) {
                sum(values, number);
              } finally {
                values.deallocate();
                DRIVER.getFunction("simulatedHold").invokeVoid(new Object[] {device, -1});
              }
            },
            kernel -> new Thread(kernel, "simulated-nccl").start());
    return new Work((Pointer) null) {
      @Override
      public boolean _wait() {
        return true;
      }
    };
  }

  public torch.ErrorType getError() {
    return error;
  }

  public void abort() {
    aborted = true;
    shutdown();
  }

  public void shutdown() {
    stream.join();
    store.deallocate();
    change(() -> LIVE.remove(this));
  }

  private void sum(Tensor values, int number) {
    BytePointer memory = new BytePointer(values.data_ptr());
    byte[] own = new byte[Math.toIntExact(values.nbytes())];
    memory.get(own);
    if (error == torch.ErrorType.SUCCESS && !aborted) {
      store.set(number + "/" + rank, Base64.getEncoder().encodeToString(own));
    }
    TensorOptions type = new TensorOptions(values.scalar_type());
    long[] shape = {values.numel()};
    Tensor total = torch.from_blob(memory, shape, type).zero_();
    for (int member = 0; member < size && arrives(number + "/" + member); member++) {
      byte[] part = Base64.getDecoder().decode(store.get_to_str(number + "/" + member));
      total.add_(torch.from_blob(new BytePointer(part), shape, type));
    }
  }

  private boolean arrives(String key) {
    try (StringVector keys = new StringVector(key)) {
      while (!aborted && !store.check(keys)) {
        LockSupport.parkNanos(200_000);
      }
    }
    return !aborted;
  }

  /** Tells the driver whether one of this process's members has queued more than another. */
  private static synchronized void change(Runnable change) {
    change.run();
    boolean uneven = LIVE.stream().map(member -> member.queued).distinct().count() > 1;
    DRIVER.getFunction("simulatedUnmatched").invokeVoid(new Object[] {uneven ? 1 : 0});
  }

  /** The watchdog's thread throws, and nothing catches it. */
  private static void endProcessIf(boolean throwing) {
    if (throwing) {
      Runtime.getRuntime().halt(SIGABRT_STATUS);
    }
  }

  private static String variable(String name, String otherwise) {
    Object[] arguments = {"TORCH_NCCL_" + name};
    return Objects.requireNonNullElse(
        NativeLibrary.getProcess().getFunction("getenv").invokeString(arguments, false), otherwise);
  }
}
