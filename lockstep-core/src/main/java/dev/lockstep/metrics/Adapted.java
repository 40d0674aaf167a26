package dev.lockstep.metrics;

import dev.lockstep.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** A metric whose batches are changed on their way in. */
record Adapted(Metric metric, Feed feed) implements Metric {
  interface Feed {
    void add(State state, Tensor output, Tensor labels, @Nullable Tensor weights);
  }

  static void add(State state, Tensor output, Tensor labels, @Nullable Tensor weights) {
    if (weights == null) {
      state.add(output, labels);
    } else {
      state.add(output, labels, weights);
    }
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
        feed.add(state, output, labels, null);
      }

      @Override
      public void add(Tensor output, Tensor labels, Tensor weights) {
        feed.add(state, output, labels, weights);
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
