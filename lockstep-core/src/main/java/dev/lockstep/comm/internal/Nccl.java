package dev.lockstep.comm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.comm.internal.transport.Gloo;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.javacpp.chrono.Milliseconds;
import org.bytedeco.pytorch.FileStore;
import org.bytedeco.pytorch.TensorVector;
import org.bytedeco.pytorch.global.torch.ErrorType;
import org.bytedeco.pytorch.nccl.ProcessGroupNCCL;

/**
 * This process's members of an NCCL group, one for each replica's GPU. They connect at their first
 * all-reduce. As with Gloo, libtorch's own timeout is out of reach, and a failure aborts them.
 */
public final class Nccl implements AutoCloseable {
  private static final Duration NEVER = Duration.ofDays(20);
  private static final Duration CLOSING = Duration.ofSeconds(10);

  private static final Duration POLLING = Duration.ofMillis(250);
  private static final String BROKEN =
      "NCCL has lost its connection to another GPU. Its own account is on stderr, and NCCL_DEBUG=WARN adds to that.";
  private final List<ProcessGroupNCCL> members = new ArrayList<>();
  private final FailureDetector detector;
  private final Runnable alarm = this::abort;
  private final Optional<Path> folder;
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private volatile boolean aborted;
  private volatile boolean broken;

  /**
   * All ranks call it. This one's members are {@code count} of {@code size}, from {@code first} on.
   */
  public Nccl(Group group, int first, int count, int size) {
    Libtorch.loadNccl();
    detector = group.detector();
    NcclEnvironment.prepare(group);
    byte[] id = group.fromFirst("NCCL", UUID.randomUUID().toString().getBytes(UTF_8));
    String name = "nccl/" + new String(id, UTF_8);
    folder = group.size() == 1 ? Optional.of(temporaryFolder()) : Optional.empty();
    try (PointerScope scope = new PointerScope()) {
      for (int member = first; member < first + count; member++) {
        ProcessGroupNCCL.Options options = ProcessGroupNCCL.Options.create();
        options.timeout(new Milliseconds(NEVER.toMillis()));
        org.bytedeco.pytorch.Store store =
            folder.isPresent()
                ? new FileStore(folder.get().resolve("store").toString(), -1).clone()
                : group.session().store().under(name);
        members.add(new ProcessGroupNCCL(store, member, size, options).retainReference());
      }
    } catch (RuntimeException e) {
      folder.ifPresent(Disk::deleteFolder);
      throw new LockstepException("cannot start NCCL: " + Gloo.firstLine(e), e);
    }
    detector.addAlarm(alarm);
    Daemons.start("nccl-errors", () -> pollForErrors(group.size() > 1));
  }

  /**
   * Sums a contiguous tensor in place. It only queues that on the GPU, and what follows waits
   * there.
   */
  public void allReduce(int replica, Tensor values) {
    throwIfAborted();
    var handle = Handles.of(values);
    try (PointerScope scope = new PointerScope()) {
      members.get(replica).allreduce(new TensorVector(handle))._wait();
    } catch (RuntimeException e) {
      throwIfAborted();
      throw new LockstepException("NCCL failed: " + Gloo.firstLine(e), e);
    }
  }

  /**
   * An aborted kernel reports nothing, and leaves part of a sum. So call this after reading
   * anything that follows from one.
   */
  public void throwIfAborted() {
    detector.throwIfFailed();
    if (aborted) {
      throw new LockstepException(broken ? BROKEN : "NCCL was aborted after a failure");
    }
  }

  /** Ends the kernels that wait for a peer, from any thread. The members are then never freed. */
  public synchronized void abort() {
    if (!aborted) {
      aborted = true;
      ended.complete(true);
      together(ProcessGroupNCCL::abort);
    }
  }

  @Override
  public void close() {
    ended.complete(true);
    if (!aborted && together(ProcessGroupNCCL::shutdown)) {
      synchronized (this) {
        members.forEach(ProcessGroupNCCL::deallocate);
        members.clear();
      }
    } else {
      abort();
    }
    detector.removeAlarm(alarm);
    folder.ifPresent(Disk::deleteFolder);
  }

  /** A network error leaves the kernels waiting, and only libtorch's watchdog hears of it. */
  private void pollForErrors(boolean hasPeers) {
    while (!Daemons.endsWithin(ended, POLLING)) {
      if (hasError()) {
        broken = true;
        if (hasPeers) {
          detector.announce(new LockstepException(BROKEN));
        }
        abort();
      }
    }
  }

  private synchronized boolean hasError() {
    return members.stream().anyMatch(member -> member.getError().intern() != ErrorType.SUCCESS);
  }

  /** One member's end may wait for another's. False if they did not all end well, and in time. */
  private boolean together(Consumer<ProcessGroupNCCL> end) {
    CompletableFuture<?>[] ending =
        members.stream()
            .map(member -> Daemons.run("nccl", () -> end.accept(member)))
            .toArray(CompletableFuture<?>[]::new);
    CompletableFuture<?> all = CompletableFuture.allOf(ending);
    return Daemons.endsWithin(all, CLOSING) && !all.isCompletedExceptionally();
  }

  private static Path temporaryFolder() {
    try {
      return Files.createTempDirectory("lockstep-nccl");
    } catch (IOException e) {
      throw Disk.cannotWrite(Path.of(System.getProperty("java.io.tmpdir")), e);
    }
  }
}
