package dev.lockstep.train.internal.checkpoint;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes one checkpoint at a time in the background, from a copy that training does not touch. */
final class CheckpointWriter implements Recovery.Kept {
  private static final Logger LOG = LoggerFactory.getLogger(CheckpointWriter.class);

  final CheckpointFolder folder;
  private final int keep;
  private final Consumer<Path> afterEach;
  private Runnable checkCopy = () -> {};
  private long lastStep;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Daemons.named("checkpoints"));

  /** By file and name. They are reused, since new memory costs more to touch than to fill. */
  private final Map<List<String>, Tensor> copies = new HashMap<>();

  private CompletableFuture<Optional<Path>> writing =
      CompletableFuture.completedFuture(Optional.empty());

  /** It takes over the folder, and closes it. */
  CheckpointWriter(CheckpointFolder folder, int keep, Consumer<Path> afterEach) {
    this.afterEach = afterEach;
    this.folder = folder;
    this.keep = keep;
  }

  /** {@code check} runs once a copy is complete. If it throws, nothing is written. */
  void checkCopiesWith(Runnable check) {
    checkCopy = check;
  }

  /** That of the last checkpoint that it has begun to write, or 0. */
  long lastStep() {
    return lastStep;
  }

  /** False while a write is under way. Throws if the last one failed. */
  boolean isIdle() {
    if (writing.isCompletedExceptionally()) {
      finish();
    }
    return writing.isDone();
  }

  /**
   * Waits for the write before, replaces the content's tensors by copies, has {@code gather} add
   * those that other ranks hold, and returns.
   */
  void start(StoredCheckpoint.Content content, Consumer<Checkpointed.Copies> gather) {
    finish();
    Map<String, Map<String, Tensor>> files = new LinkedHashMap<>();
    Checkpointed.Copies into =
        (file, name, values) ->
            files
                .computeIfAbsent(file, unused -> new LinkedHashMap<>())
                .put(name, room(file, name, values).copyFrom(values));
    content
        .tensors()
        .forEach(
            (file, own) -> own.asMap().forEach((name, values) -> into.add(file, name, values)));
    gather.accept(into);
    files.forEach((file, copied) -> content.tensors().put(file, Tensors.of(copied)));
    checkCopy.run();
    lastStep = content.step();
    writing = CompletableFuture.supplyAsync(() -> write(content), thread);
  }

  /** Waits for the last write, and returns its folder. The step's deadline ends the wait. */
  Optional<Path> finish() {
    if (!Daemons.endsWithin(writing, Duration.ofDays(1))) {
      throw new LockstepException("interrupted while a checkpoint was being written");
    }
    return Daemons.result(writing);
  }

  /** After a failure, a checkpoint that is being written is worth a short wait. */
  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Freeing does not fail.
  public void close() {
    thread.shutdown();
    boolean interrupted = Thread.interrupted();
    Daemons.endsWithin(writing, Duration.ofSeconds(2));
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    writing.whenComplete((path, thrown) -> copies.values().forEach(Tensor::close));
    folder.close();
  }

  private Tensor room(String file, String name, Tensor like) {
    return copies.computeIfAbsent(
        List.of(file, name), key -> Tensor.empty(like.dtype(), like.shape()).keep());
  }

  private Optional<Path> write(StoredCheckpoint.Content content) {
    Libtorch.useOneThread();
    Tensors model = content.tensors().getOrDefault(StoredCheckpoint.MODEL, Tensors.none());
    if (model.asMap().values().stream().anyMatch(CheckpointWriter::hasNan)) {
      LOG.warn("step {} was not saved, because the model holds a NaN", content.step());
      return Optional.empty();
    }
    Path written = folder.publish(content);
    folder.prune(keep);
    afterEach.accept(written);
    return Optional.of(written);
  }

  /** The sum takes one pass and no memory, and nearly always settles it. */
  private static boolean hasNan(Tensor tensor) {
    try (Scope scope = Scope.open()) {
      return Double.isNaN(tensor.sum().item()) && tensor.ne(tensor).sum().item() > 0;
    }
  }
}
