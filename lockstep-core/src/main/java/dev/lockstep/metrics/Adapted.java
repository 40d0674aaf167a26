package dev.lockstep.metrics;

import dev.lockstep.tensor.Tensor;

/** A metric whose batches are changed on their way in. */
record Adapted(Metric metric, Feed feed) implements Metric {
  interface Feed {
    void add(State state, Tensor output, Tensor labels);
  }

  @Override
  public String name() {
    return metric.name();
  }

  @Override
  public boolean higherIsBetter() {
    return metric.higherIsBetter();
  }

  @Override
  public State newState() {
    State state = metric.newState();
    return new State() {
      @Override
      public void add(Tensor output, Tensor labels) {
        feed.add(state, output, labels);
      }

      @Override
      public double[] snapshot() {
        return state.snapshot();
      }

      @Override
      public void merge(double[] snapshot) {
        state.merge(snapshot);
      }

      @Override
      public double value() {
        return state.value();
      }
    };
  }
}
