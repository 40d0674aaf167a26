package dev.lockstep.services.internal.study;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's part of a study. As a listener, it starts the solvers with the training, and keeps their
 * state in its checkpoints.
 */
final class StudyListener implements Listener, Ingest.Leader, AutoCloseable {
  static final String ACTIVITY = "activity";
  private static final int MOST_LEVELS = 400;

  private final Map<Integer, Long> sizes = new ConcurrentHashMap<>();
  private final List<long[]> levels = new ArrayList<>();
  private final Samples buffer;
  private @Nullable SimulationScheduler training;
  private volatile @Nullable SimulationScheduler current;
  private volatile boolean finished;
  private long levelEvery = 1;

  StudyListener(Samples buffer) {
    this.buffer = buffer;
  }

  /** Runs one before the training, to its end. */
  void run(SimulationScheduler scheduler) {
    try (scheduler) {
      current = scheduler;
      Daemons.result(scheduler.start());
    }
  }

  void trainOn(SimulationScheduler scheduler) {
    training = scheduler;
    current = scheduler;
  }

  /**
   * Each rank says which simulations it has heard and how full it is, and learns whether all are
   * done.
   */
  @Override
  public byte[] call(String name, byte[] body) {
    Require.that(name.equals(ACTIVITY), "a study has no call " + Spelling.quote(name));
    Packet.Reader in = new Packet.Reader(body);
    sizes.put((int) in.whole(), in.whole());
    Optional.ofNullable(current)
        .ifPresent(scheduler -> Arrays.stream(in.wholes()).forEach(scheduler::heard));
    return new Packet().put(finished).bytes();
  }

  @Override
  public void closed(long simulation) {
    Optional.ofNullable(current).ifPresent(scheduler -> scheduler.closed(simulation));
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Its action cannot fail.
  public void onStart(Training started) {
    requireNonNull(training).start().whenComplete((all, thrown) -> finish(thrown));
  }

  private void finish(@Nullable Throwable thrown) {
    if (thrown != null) {
      Throwable cause = thrown.getCause();
      buffer.abort(cause instanceof RuntimeException own ? own : new CompletionException(thrown));
    }
    finished = true;
  }

  /** The record is thinned as it grows. */
  @Override
  public void afterStep(Training started, Report step) {
    if (step.step() % levelEvery == 0) {
      sizes.put(0, (long) buffer.level().size());
      levels.add(new long[] {step.step(), sizes.values().stream().mapToLong(size -> size).sum()});
    }
    if (levels.size() > MOST_LEVELS) {
      levelEvery *= 2;
      levels.removeIf(level -> level[0] % levelEvery != 0);
    }
  }

  @Override
  public byte[] saveState() {
    Packet out = requireNonNull(training).write(new Packet()).put(levelEvery);
    levels.forEach(out::put);
    return out.bytes();
  }

  @Override
  public void restoreState(byte[] state) {
    Packet.Reader in = new Packet.Reader(state);
    requireNonNull(training).restore(in);
    levelEvery = in.whole();
    while (in.hasMore()) {
      levels.add(in.wholes());
    }
  }

  /** Also tells the user. {@code uses} says how many samples were used so many times. */
  ObjectNode report(Map<Long, Long> uses, Consumer<Notice> notes) {
    long samples = uses.values().stream().mapToLong(count -> count).sum();
    Set<Long> times = uses.isEmpty() ? Set.of(0L) : uses.keySet();
    String range = Collections.min(times) + " to " + Collections.max(times);
    String used = Spelling.count(samples, "sample") + ", each used " + range + " times";
    notes.accept(Notice.info(requireNonNull(training).summary() + "; " + used));
    ObjectNode report = Json.object().set("simulations", training.counts());
    report.put("samples", samples);
    report.set("samples_by_uses", Json.MAPPER.valueToTree(uses));
    return report.set("buffered_by_step", Json.MAPPER.valueToTree(levels));
  }

  @Override
  public void close() {
    Optional.ofNullable(training).ifPresent(SimulationScheduler::close);
  }
}
