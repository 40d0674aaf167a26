package dev.lockstep.serving.internal.batching;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Holds the latest good model of a run folder. It polls the files, since events are not sent for
 * network file systems, nor for a link above the folder that is pointed elsewhere.
 */
public final class ModelWatcher implements AutoCloseable {
  private static final Duration LAST_LOAD = Duration.ofSeconds(10);

  private final Path folder;
  private final boolean trusted;
  private final int threads;
  private final ModelMetrics metrics;
  private final Consumer<Notice> notes;
  private final ScheduledExecutorService background =
      new ScheduledThreadPoolExecutor(1, Daemons.named("models"), (late, executor) -> late.run());
  private volatile ServedModel current;

  /** The state of the files at the last poll, and when they were last loaded or refused. */
  private String seen;

  private String tried;

  /** Loads the first model, or throws. So many {@code threads} will use each. */
  public ModelWatcher(
      Path folder, boolean trusted, int threads, ModelMetrics metrics, Consumer<Notice> notes) {
    this.folder = folder;
    this.trusted = trusted;
    this.threads = threads;
    this.metrics = metrics;
    this.notes = notes;
    seen = SavedModel.versionOf(folder);
    tried = seen;
    // Loading changes libtorch's settings for its thread, which is not to be the caller's.
    current = Daemons.result(Daemons.supply("models", this::load));
    metrics.countLoaded(current);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A poll throws nothing, and closing cancels it.
  public void start(Duration period) {
    background.scheduleWithFixedDelay(
        this::poll, period.toNanos(), period.toNanos(), TimeUnit.NANOSECONDS);
  }

  /** The caller {@linkplain ServedModel#release releases} it. */
  public ServedModel acquire() {
    while (true) {
      ServedModel model = current;
      if (model.retain()) {
        return model;
      } else if (model.equals(current)) {
        throw Refusal.unavailable("the server is stopping");
      }
    }
  }

  /** For its description only, since it may be freed at any time. */
  public ServedModel current() {
    return current;
  }

  @Override
  public void close() {
    Future<?> ended =
        background.submit(
            () -> {
              background.shutdown();
              current.release();
            });
    Daemons.endsWithin(ended, LAST_LOAD);
  }

  /** Looks at the files once. After {@link #start}, only that calls it. */
  public void poll() {
    String before = seen;
    seen = SavedModel.versionOf(folder);
    // Files that have changed since the last poll may still be being written.
    if (!seen.equals(before) || seen.equals(tried)) {
      return;
    }
    tried = seen;
    try {
      replaceWith(load());
    } catch (RuntimeException | Error e) {
      metrics.countRefused();
      String why = e instanceof LockstepException ? e.getMessage() : e.toString();
      notes.accept(
          Notice.warning(
              "version " + current.version + " serves on, and the new model is refused: " + why));
    }
  }

  private void replaceWith(ServedModel next) {
    ServedModel old = current;
    current = next;
    old.release();
    metrics.countLoaded(next);
    notes.accept(Notice.info("serving version " + next.version + " in place of " + old.version));
  }

  private ServedModel load() {
    return ServedModel.load(
        folder, trusted, threads, unused -> background.execute(() -> free(unused)));
  }

  private static void free(ServedModel model) {
    model.free();
    Libtorch.releaseFreedMemory();
  }
}
