package dev.lockstep.services;

import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.study.Sender;
import java.nio.file.Path;
import java.util.Map;

/**
 * A solver's connection to a study. One thread uses it.
 *
 * <pre>{@code
 * try (Simulation simulation = Simulation.open(parameters)) {
 *   for (int step = 0; step < steps; step++) {
 *     simulation.send(step, Map.of("temperature", solve(step)));
 *   }
 *   simulation.finish();
 * }
 * }</pre>
 *
 * <p>Steps that come quickly travel together, so a refusal may be thrown by a later call. Sending
 * waits while the buffers are full.
 */
public final class Simulation implements AutoCloseable {
  private final Sender sender;

  private Simulation(Sender sender) {
    this.sender = sender;
  }

  /** For a solver that a study has started, whose variables say the rest. */
  public static Simulation open(double... parameters) {
    return new Simulation(Sender.fromVariables(parameters));
  }

  /** {@code address} is rank 0's, as {@code HOST:PORT}. */
  public static Simulation open(String address, Path tokenFile, long id, double... parameters) {
    return new Simulation(
        new Sender(RendezvousPoint.At.parse(address), Token.read(tokenFile), id, parameters));
  }

  /** Steps count from 0, and each has all the study's fields. */
  public void send(int step, Map<String, float[]> fields) {
    sender.send(step, fields);
  }

  /** Returns once every step is in a buffer. A simulation that closes without it has failed. */
  public void finish() {
    sender.finish();
  }

  @Override
  public void close() {
    sender.close();
  }
}
