package dev.lockstep.train;

import java.io.Serializable;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The reports of a finished run. */
public final class History implements Serializable {
  private static final long serialVersionUID = 1;

  private final List<Report> epochs;
  private final List<Report> validations;
  private final @Nullable Report best;

  History(List<Report> epochs, List<Report> validations, @Nullable Report best) {
    this.epochs = List.copyOf(epochs);
    this.validations = List.copyOf(validations);
    this.best = best;
  }

  /** One for each epoch, including one that a stop cut short. */
  public List<Report> epochs() {
    return epochs;
  }

  /** All validations, within epochs and at their ends. */
  public List<Report> validations() {
    return validations;
  }

  /** The last epoch. There is none if a listener stopped the run before its first step. */
  public Report last() {
    if (epochs.isEmpty()) {
      throw new NoSuchElementException("the run was stopped before its first step");
    }
    return epochs.get(epochs.size() - 1);
  }

  /** With early stopping, the validation whose weights were kept. */
  public Optional<Report> best() {
    return Optional.ofNullable(best);
  }
}
