package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Runs a number of simulations to their end: so many at a time, again after a failure, and with new
 * parameters after several.
 */
final class SimulationScheduler implements AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(100);
  private static final int LEAST_REDRAWS = 10;
  private static final int QUOTED_LINES = 12;

  private final Solver solver;
  private final SolverSection section;
  private final int count;
  private final boolean validation;
  private final Consumer<Notice> notes;
  private final CompletableFuture<Boolean> over = new CompletableFuture<>();
  private final List<CompletableFuture<Void>> runners = new ArrayList<>();

  /** For each run under way that has begun, how many ticks ago it last called. */
  private final Map<Long, Long> silentTicks = new ConcurrentHashMap<>();

  private final Set<Long> closed = ConcurrentHashMap.newKeySet();

  // These count simulations from 0, in the order of their drawing.
  private final BitSet done = new BitSet();
  private final BitSet abandoned = new BitSet();
  private final BitSet taken = new BitSet();
  private long failures;
  private volatile boolean hasEverCalled;

  SimulationScheduler(Solver solver, int count, boolean validation, Consumer<Notice> notes) {
    this.solver = solver;
    section = solver.section();
    this.count = count;
    this.validation = validation;
    this.notes = notes;
  }

  /** The result completes when all are done, or with the reason why they cannot be. */
  CompletableFuture<Boolean> start() {
    while (runners.size() < Math.min(count, section.parallel())) {
      runners.add(Daemons.run("simulations", this::work));
    }
    return Daemons.supply(
        "simulations",
        () -> {
          runners.forEach(CompletableFuture::join);
          over.complete(true);
          return Daemons.result(over);
        });
  }

  void heard(long id) {
    silentTicks.put(id, 0L);
  }

  void closed(long id) {
    closed.add(id);
  }

  synchronized ObjectNode counts() {
    return Json.object()
        .put("done", done.cardinality())
        .put("failed_runs", failures)
        .put("redrawn", abandoned.cardinality());
  }

  synchronized String summary() {
    String finished = Spelling.count(done.cardinality(), "simulation") + " done, ";
    String failed = Spelling.count(failures, "run") + " failed, ";
    return finished + failed + abandoned.cardinality() + " redrawn";
  }

  synchronized Packet write(Packet out) {
    return out.put(done.toByteArray()).put(abandoned.toByteArray()).put(failures);
  }

  /** Before {@link #start}. */
  synchronized void restore(Packet.Reader in) {
    done.or(BitSet.valueOf(in.bytes()));
    abandoned.or(BitSet.valueOf(in.bytes()));
    failures = in.whole();
    taken.or(done);
    taken.or(abandoned);
  }

  /** Ends the solvers that are still running. */
  @Override
  public void close() {
    over.complete(false);
    runners.forEach(runner -> Daemons.endsWithin(runner, Duration.ofSeconds(10)));
  }

  private void work() {
    try {
      for (int number = take(); number >= 0; number = take()) {
        simulate(number);
      }
    } catch (RuntimeException e) {
      over.completeExceptionally(e);
    }
  }

  private synchronized int take() {
    int next = taken.nextClearBit(0);
    if (over.isDone() || next >= count + abandoned.cardinality()) {
      return -1;
    }
    taken.set(next);
    return next;
  }

  private void simulate(int number) {
    long id = idOf(number);
    for (int attempt = 1; ; attempt++) {
      Optional<String> problem = run(id);
      if (over.isDone() || settle(number, attempt, problem)) {
        return;
      }
    }
  }

  /** False if it is to be run again. */
  private synchronized boolean settle(int number, int attempt, Optional<String> problem) {
    if (problem.isEmpty()) {
      done.set(number);
      return true;
    }
    failures++;
    long id = idOf(number);
    String what = "simulation " + id + " " + problem.get();
    if (attempt < section.maxFailures()) {
      notes.accept(Notice.warning(what + ", and runs again. Its log is " + solver.logOf(id)));
      return false;
    }
    abandoned.set(number);
    // Some parameters may be too much for a solver, but not the first few that were drawn, and not
    // most.
    boolean hopeless =
        done.isEmpty() && abandoned.cardinality() >= (hasEverCalled ? LEAST_REDRAWS : 3);
    Require.that(
        !hopeless && abandoned.cardinality() <= Math.max(LEAST_REDRAWS, count),
        "the solver has failed with %s sets of parameters, and succeeded with %s. Last, %s.%s"
            .formatted(abandoned.cardinality(), done.cardinality(), what, endOf(solver.logOf(id))));
    String redrawn = ". That was failure " + attempt + ", so new parameters are drawn";
    notes.accept(Notice.warning(what + redrawn + ". Its log is " + solver.logOf(id)));
    return true;
  }

  private Optional<String> run(long id) {
    silentTicks.remove(id);
    closed.remove(id);
    Solver.Running running = solver.start(id);
    try {
      for (long ticks = 0; !Daemons.endsWithin(running.outcome(), TICK); ticks++) {
        Long silent = silentTicks.computeIfPresent(id, (same, before) -> before + 1);
        if (over.isDone()) {
          return Optional.of("was ended");
        }
        Duration limit = silent == null ? section.start() : section.silence();
        if ((silent == null ? ticks : silent) > limit.dividedBy(TICK)) {
          return Optional.of("sent nothing for " + Durations.spell(limit));
        }
      }
      Optional<String> problem = Daemons.result(running.outcome());
      return problem.isPresent() || closed.remove(id)
          ? problem
          : Optional.of("exited without finishing its connection to the study");
    } finally {
      running.kill().run();
      if (silentTicks.remove(id) != null) {
        hasEverCalled = true;
      }
    }
  }

  private long idOf(int number) {
    return validation ? -1L - number : number;
  }

  private static String endOf(Path log) {
    try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "r")) {
      byte[] end = new byte[(int) Math.min(file.length(), 4000)];
      file.seek(file.length() - end.length);
      file.readFully(end);
      String text = new String(end, UTF_8);
      if (text.contains(StepFrames.MAGIC_TEXT)) {
        return " Its log holds frames. They must go to the standard output, with solver.protocol: pipe.";
      }
      List<String> lines = text.lines().toList();
      return lines.stream()
          .skip(Math.max(0, lines.size() - QUOTED_LINES))
          .map(line -> "\n  " + line.replaceAll("\\p{Cc}", " "))
          .collect(Collectors.joining("", lines.isEmpty() ? "" : " Its output ends:", ""));
    } catch (IOException none) {
      return "";
    }
  }
}
