package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;

/** What an {@link AnswerTally} keeps for one label. */
public sealed interface LabelTally permits BinaryTally, ClassTally, NumberTally {
  static LabelTally of(Label label) {
    return switch (label.task()) {
      case BINARY -> new BinaryTally();
      case MULTICLASS -> new ClassTally((ClassLabel) label);
      case REGRESSION -> new NumberTally();
    };
  }

  /** Takes in a row's {@linkplain Label#answers answer}, and its class's number or its value. */
  void add(double[] answer, double actual, double weight);
}
