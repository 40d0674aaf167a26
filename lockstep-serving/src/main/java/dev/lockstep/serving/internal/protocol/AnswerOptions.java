package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import dev.lockstep.serving.internal.batching.AnswerTable;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.io.IOException;
import java.util.List;

/** A request's parameters that stand for flags of {@code predict}. */
final class AnswerOptions {
  static final List<String> NAMES = List.of("all_probabilities", "reasons");

  boolean allProbabilities;
  int reasons;

  /** Reads the value of a parameter, if it is one of these. */
  boolean read(String name, JsonParser json) throws IOException {
    switch (name) {
      case "all_probabilities" -> allProbabilities = JsonCodec.flag(json);
      case "reasons" -> reasons = JsonCodec.count(json);
      default -> {
        return false;
      }
    }
    return true;
  }

  AnswerTable tableFor(ServedModel model) {
    if (allProbabilities
        && model.spec.labels().stream().noneMatch(label -> label.task().hasClasses())) {
      throw Refusal.badRequest("all_probabilities needs classes, and this model is a regression");
    }
    return new AnswerTable(model, allProbabilities, reasons);
  }
}
