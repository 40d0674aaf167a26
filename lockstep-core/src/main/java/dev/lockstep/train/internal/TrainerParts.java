package dev.lockstep.train.internal;

import dev.lockstep.cluster.Layout;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Hidden;
import dev.lockstep.internal.Notice;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A trainer with its data, taken apart for processes that each do one part of the work. */
public abstract class TrainerParts {
  /** What {@link Trainer} installs when its class is loaded. */
  public interface Access {
    TrainerParts of(Trainer trainer, Dataset train, @Nullable Dataset validation);

    Trainer withoutValidation(Trainer trainer);
  }

  /** What one more validation means. */
  public record Verdict(boolean isBest, boolean stops) {}

  public static final Hidden<Access> ACCESS = new Hidden<>(Trainer.class);

  public static TrainerParts of(Trainer trainer, Dataset train, @Nullable Dataset validation) {
    return ACCESS.get().of(trainer, train, validation);
  }

  /** The same trainer, without what needs validation data. */
  public static Trainer withoutValidation(Trainer trainer) {
    return ACCESS.get().withoutValidation(trainer);
  }

  /** What all processes must have in common. */
  public abstract Map<String, String> facts();

  /** With {@code wholeBatches} each replica takes whole steps, and by default there is one. */
  public abstract Layout layout(int cores, int ranks, boolean wholeBatches);

  /** What this process's workers compute on, in words. */
  public abstract String device();

  /** What the user should know of that choice. */
  public abstract List<Notice> deviceNotices();

  /** Infinite for no clipping. */
  public abstract double clipNorm();

  /**
   * Runs the chief's loop. The model's tables are remote, and can be read while the servers live.
   */
  public abstract Fit lead(Crew crew, Layout layout);

  /** Call it on the thread that will use it, in a scope that outlives it. */
  public abstract Worker worker();

  /** Each {@code val_} value, from all parts of a validation. */
  public abstract Map<String, Double> scores(List<byte[]> parts);

  /**
   * Judges validations in turn, by early stopping's rule. With none, by {@code val_loss}, and it
   * never stops.
   */
  public abstract Function<Map<String, Double>, Verdict> judge();

  public abstract boolean stopsEarly();
}
