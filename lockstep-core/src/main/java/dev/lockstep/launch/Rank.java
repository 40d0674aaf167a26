package dev.lockstep.launch;

import dev.lockstep.comm.Communicator;
import java.util.Collections;
import java.util.Map;
import java.util.function.Consumer;

/** What a launched function knows of its process. */
public interface Rank {
  /** For running a function with no launch, as a test does. {@code lines} takes what it prints. */
  static Rank of(Communicator communicator, Map<String, Object> config, Consumer<String> lines) {
    record Given(Communicator communicator, Map<String, Object> config, Consumer<String> lines)
        implements Rank {
      @Override
      public void println(String line) {
        lines.accept(line);
      }
    }
    return new Given(communicator, Collections.unmodifiableMap(config), lines);
  }

  /** All ranks. Lockstep closes it. */
  Communicator communicator();

  /** The map given to {@link Launch.Builder#config}. */
  Map<String, Object> config();

  /** Rank 0's lines show where the job was started. The others' go to their logs. */
  void println(String line);
}
