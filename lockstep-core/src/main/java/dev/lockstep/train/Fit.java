package dev.lockstep.train;

import dev.lockstep.model.Model;

/** The result of training. Closing it frees the model. */
public final class Fit implements AutoCloseable {
  private final Model model;
  private final History history;

  Fit(Model model, History history) {
    this.model = model;
    this.history = history;
  }

  public Model model() {
    return model;
  }

  public History history() {
    return history;
  }

  @Override
  public void close() {
    model.close();
  }
}
