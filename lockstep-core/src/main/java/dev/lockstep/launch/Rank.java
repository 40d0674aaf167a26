package dev.lockstep.launch;

import dev.lockstep.comm.Communicator;
import java.util.Map;

/** What a launched function knows of its process. Only Lockstep implements this interface. */
public interface Rank {

  /** All ranks. Lockstep closes it. */
  Communicator communicator();

  /** The map given to {@link Launch.Builder#config}. */
  Map<String, Object> config();

  /** Rank 0's lines show where the job was started. The others' go to their logs. */
  void println(String line);
}
