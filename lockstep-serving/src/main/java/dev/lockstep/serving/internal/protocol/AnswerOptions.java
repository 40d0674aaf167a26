package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import dev.lockstep.internal.Require;
import dev.lockstep.serving.internal.batching.AnswerRequest;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request's parameters that stand for flags of {@code predict} and {@code recommend}. */
final class AnswerOptions {
  static final List<String> NAMES = List.of("all_probabilities", "reasons", "top", "repeats");

  boolean allProbabilities;
  private int reasons;
  private int top;
  private @Nullable Boolean repeats;

  /** Reads the value of a parameter, if it is one of these. */
  boolean read(String name, JsonParser json) throws IOException {
    switch (name) {
      case "all_probabilities" -> allProbabilities = JsonCodec.flag(json);
      case "reasons" -> reasons = JsonCodec.count(json);
      case "top" -> top = Require.positive("top", JsonCodec.count(json));
      case "repeats" -> repeats = JsonCodec.flag(json);
      default -> {
        return false;
      }
    }
    return true;
  }

  AnswerRequest request() {
    return new AnswerRequest(allProbabilities, reasons, top, repeats);
  }
}
