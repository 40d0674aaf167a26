package dev.lockstep.cluster.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/**
 * Tells whether the torchrun agent above this rank has trained before. Its restart count does not:
 * a change of nodes leaves it as it is, and a start that failed before training raises it. So a
 * rank that trains leaves a mark in the agent's folder, and one in the folder of this start, which
 * the agent empties before the next.
 */
public final class TorchrunAgent {
  /** It is AGENT/attempt_N/LOCAL_RANK/error.json, unless the agent keeps no folder. */
  private static final String ERROR_FILE = "TORCHELASTIC_ERROR_FILE";

  private record Marks(Path ofAgent, Path ofStart) {}

  private TorchrunAgent() {}

  /** Call once the checkpoints in the job's folder are the job's own. */
  public static void noteTraining(Variables variables) {
    marks(variables)
        .filter(marks -> !Files.exists(marks.ofAgent()))
        .ifPresent(TorchrunAgent::leave);
  }

  static int restarts(Variables variables) {
    int counted = variables.count("TORCHELASTIC_RESTART_COUNT", 0, 0);
    Marks marks = marks(variables).orElse(null);
    if (marks == null) {
      return counted;
    }
    boolean trainedBefore = Files.exists(marks.ofAgent()) && !Files.exists(marks.ofStart());
    return trainedBefore ? Math.max(1, counted) : 0;
  }

  private static Optional<Marks> marks(Variables variables) {
    Path own = Path.of(variables.text(ERROR_FILE)).getParent();
    if (own == null || !Files.isWritable(own)) {
      return Optional.empty();
    }
    Path ofAgent = own.resolve("../../lockstep-trained-" + own.getFileName()).normalize();
    return Optional.of(new Marks(ofAgent, own.resolve("lockstep-first")));
  }

  private static void leave(Marks marks) {
    try {
      Files.write(marks.ofStart(), new byte[0]);
      Files.write(marks.ofAgent(), new byte[0]);
    } catch (IOException e) {
      String warning = "cannot write {}, so a restart will need --resume: {}";
      LoggerFactory.getLogger(TorchrunAgent.class).warn(warning, marks.ofAgent(), e.toString());
    }
  }
}
