package dev.lockstep.train.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How a new group goes on from what its ranks hold in memory. A step changes the weights only once
 * all ranks have given their part of it, so those that were in the last group stand at most one
 * step apart, and each at a whole step. All go on from the one that has come furthest.
 */
public final class Handover {
  /** A run as one rank held it when its group ended. The tensors are views, and no copies. */
  private record HeldRun(
      ObjectNode state,
      Map<String, byte[]> files,
      Map<String, Tensors> tensors,
      @Nullable String suspension)
      implements Recovery.Kept {
    long[] progress() {
      return new long[] {
        state.path("step").asLong(), state.path("validations").size(), state.path("epochs").size()
      };
    }

    @Override
    public void close() {
      tensors.values().forEach(file -> file.asMap().values().forEach(Tensor::close));
    }
  }

  private final Group ranks;

  /** By rank, and empty for one that holds nothing. */
  private final List<long[]> progress;

  private final int source;

  private Handover(Group ranks, List<long[]> progress, int source) {
    this.ranks = ranks;
    this.progress = progress;
    this.source = source;
  }

  /** For a rank whose group has ended, and which stands at a whole step. */
  public static void hold(RunState run) {
    try (Scope scope = Scope.open()) {
      Map<String, byte[]> files = new LinkedHashMap<>();
      ObjectNode state = run.show(files);
      Map<String, Tensors> views = run.tensors();
      views.replaceAll((file, tensors) -> tensors.map(tensor -> tensor.detach().keep()));
      run.ranks().recovery().keep(new HeldRun(state, files, views, run.control().suspension()));
    }
  }

  /** All ranks call it. Empty if none holds a run. */
  public static Optional<Handover> settle(Group ranks) {
    if (!ranks.recovery().hasRegrouped()) {
      return Optional.empty();
    }
    long[] own = ranks.recovery().find(HeldRun.class).map(HeldRun::progress).orElse(new long[0]);
    List<long[]> all =
        Packet.readers(ranks.gather("the handover", new Packet().put(own).bytes())).stream()
            .map(Packet.Reader::wholes)
            .toList();
    int source =
        IntStream.range(0, all.size())
            .reduce(
                0, (best, rank) -> Arrays.compare(all.get(rank), all.get(best)) > 0 ? rank : best);
    return all.get(source).length == 0
        ? Optional.empty()
        : Optional.of(new Handover(ranks, all, source));
  }

  /** Whether this rank holds a run: it has not just joined, and has made no update in part. */
  public static boolean isHeld(Group ranks) {
    return ranks.recovery().find(HeldRun.class).isPresent();
  }

  /** All ranks call it, in a scope. Tensors travel only if some rank lacks them. */
  void restore(RunState run) {
    Optional<HeldRun> own = ranks.recovery().find(HeldRun.class);
    Packet packet = new Packet();
    if (ranks.rank() == source) {
      packet.put(own.orElseThrow().state().toString());
      own.get().files().forEach((name, bytes) -> packet.put(name).put(bytes));
    }
    byte[] sent = ranks.gather("the handover", packet.bytes()).get(source);
    boolean isLevel = isLevel(ranks.rank());
    if (!isLevel) {
      // If this group fails too, this rank may have some of each step.
      ranks.recovery().discard(HeldRun.class);
    }
    boolean sends = !IntStream.range(0, ranks.size()).allMatch(this::isLevel);
    run.restore(
        new Packet.Reader(sent),
        (file, tensors) -> {
          if (isLevel) {
            Tensors held = requireNonNull(own.orElseThrow().tensors().get(file));
            tensors.asMap().forEach((name, tensor) -> tensor.detach().copyFrom(held.get(name)));
          }
          if (sends) {
            ranks.overwrite(tensors.asMap().values(), source);
          }
        });
    // What was asked of this rank alone has reached no other yet.
    own.map(HeldRun::suspension).ifPresent(run.control()::suspend);
    own.filter(held -> held.state().path("stopped").asBoolean())
        .ifPresent(held -> run.control().stop());
    ranks.recovery().discard(HeldRun.class);
  }

  /** For the user. */
  String describe() {
    List<String> joined =
        IntStream.range(0, ranks.size())
            .filter(rank -> progress.get(rank).length == 0)
            .mapToObj(rank -> ranks.members().get(rank).toString())
            .toList();
    String sent =
        joined.isEmpty() ? "" : "; " + Spelling.list(joined) + " got the state from rank " + source;
    return "going on from memory after step "
        + progress.get(source)[0]
        + ", with "
        + Spelling.count(ranks.size(), "rank")
        + sent;
  }

  private boolean isLevel(int rank) {
    return Arrays.equals(progress.get(rank), progress.get(source));
  }
}
