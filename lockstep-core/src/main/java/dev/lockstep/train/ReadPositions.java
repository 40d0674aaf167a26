package dev.lockstep.train;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** How far one replica's own loop has trained on each dataset, in one run. */
final class ReadPositions {
  /** {@code data} describes a dataset, of whose epoch so many batches are done with. */
  record Position(String data, long epoch, long taken, long batches) {}

  /** What a checkpoint holds. {@code epoch} is the one for the loop to go on with. */
  record Saved(long epoch, List<Position> positions) {
    static final Saved NONE = new Saved(0, List.of());
  }

  /** One epoch of one dataset. */
  private final class Pass implements Iterator<Batch> {
    final Position start;
    final Iterator<Batch> reader;
    final Consumer<Boolean> look;
    final long openedAt = given;
    long taken;
    long done;

    /** When it gave the batch that the loop still holds, or -1. */
    long givenAt = -1;

    boolean ended;

    Pass(Position start, Iterator<Batch> reader, Consumer<Boolean> look) {
      this.start = start;
      this.reader = reader;
      this.look = look;
      taken = start.taken();
      done = taken;
    }

    @Override
    public boolean hasNext() {
      done = taken;
      // A loop may have asked already, before it took the last batch's step.
      ended = false;
      if (trained.stream().anyMatch(this::hasDataOf)) {
        current = this;
        look.accept(taken == start.batches());
      }
      givenAt = -1;
      ended = !reader.hasNext();
      if (ended) {
        // With no step since its last batch, it was read for something else, such as a validation.
        fresh.remove(this);
      }
      return !ended;
    }

    @Override
    public Batch next() {
      boolean unused = hasNext();
      Batch batch = reader.next();
      taken++;
      givenAt = ++given;
      fresh.add(this);
      return batch;
    }

    boolean hasDataOf(Pass other) {
      return start.data().equals(other.start.data());
    }

    /** Whether the other was opened for the batch that this one has given. */
    boolean encloses(Pass other) {
      return givenAt >= 0 && givenAt <= other.openedAt && !hasDataOf(other);
    }
  }

  final Saved restored;

  /** How often the loop has asked for an epoch. */
  long asks;

  /** The checkpoint's positions that the loop has not come back to. */
  private final List<Position> pending;

  /** Those that have given a batch since the last step. */
  private final Set<Pass> fresh = new LinkedHashSet<>();

  /** For each dataset, the last that a step has taken a batch from. */
  private final List<Pass> trained = new ArrayList<>();

  private @Nullable Pass current;
  private long given;
  private boolean hasStepped;

  ReadPositions(Saved restored) {
    this.restored = restored;
    pending = new ArrayList<>(restored.positions());
  }

  /**
   * What is left of an epoch.
   *
   * @param open reads it from the batch of some number on
   * @param look runs whenever the loop asks for more to train on, and is told if the epoch ends
   */
  Iterator<Batch> open(
      String data,
      long epoch,
      long batches,
      LongFunction<Iterator<Batch>> open,
      Consumer<Boolean> look) {
    Position saved =
        pending.stream()
            .filter(each -> !hasStepped && each.data().equals(data) && each.batches() == batches)
            .findFirst()
            .orElse(null);
    if (saved != null && epoch < saved.epoch()) {
      return open.apply(batches);
    }
    long first = saved != null && epoch == saved.epoch() ? saved.taken() : 0;
    Pass pass = new Pass(new Position(data, epoch, first, batches), open.apply(first), look);
    if (pending.remove(saved)) {
      trained.add(pass);
    }
    return pass;
  }

  /** Refuses to go on with other data than the checkpoint was in the middle of. */
  void beforeStep() {
    for (Position saved : pending) {
      if (isCatchingUp() && saved.taken() < saved.batches()) {
        String batch = "batch " + saved.taken() + " of " + saved.batches();
        String place = batch + " in epoch " + saved.epoch() + " of data that has " + saved.data();
        throw new BadInputException(
            "cannot resume: the checkpoint was taken after "
                + place
                + ", and the loop has not asked for those batches");
      }
    }
    hasStepped = true;
    for (Pass pass : fresh) {
      pass.done = pass.taken;
      trained.removeIf(pass::hasDataOf);
      pending.removeIf(each -> each.data().equals(pass.start.data()));
    }
    trained.addAll(fresh);
    current = fresh.stream().min(Comparator.comparing(pass -> pass.start.epoch())).orElse(current);
    fresh.clear();
  }

  /** Whether a resumed loop has yet to come back to where it was. */
  boolean isCatchingUp() {
    return !hasStepped && trained.isEmpty() && !pending.isEmpty();
  }

  /** Whether the steps' batches come from elsewhere. */
  boolean isUnused() {
    return trained.isEmpty();
  }

  Saved save() {
    Pass asking = current;
    if (asking == null) {
      return restored;
    }
    List<Position> positions = new ArrayList<>(pending);
    for (Pass pass : trained) {
      // Of nested loops, a resumed outer one gives its batch again until the inner one has ended.
      if (!pass.ended || !asking.encloses(pass)) {
        long taken = pass.encloses(asking) ? pass.taken - 1 : pass.done;
        positions.add(
            new Position(pass.start.data(), pass.start.epoch(), taken, pass.start.batches()));
      }
    }
    return new Saved(asking.start.epoch() + (asking.ended ? 1 : 0), positions);
  }
}
