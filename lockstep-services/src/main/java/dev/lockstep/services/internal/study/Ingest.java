package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.services.internal.rpc.Calls;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongFunction;

/**
 * The calls that solvers make of one rank. Each is served on its own thread, which waits while the
 * buffer is full.
 */
final class Ingest extends Actions {
  static final String OPEN = "open";
  static final String STEPS = "steps";
  static final String CLOSE = "close";

  private final Space space;
  private final Routing routing;
  private final int rank;
  private final LongFunction<Samples> buffers;
  private final Leader leader;

  /**
   * For each simulation that has called since the last {@link #takeActive}, how many of its calls
   * are under way.
   */
  private final Map<Long, Integer> calling = new ConcurrentHashMap<>();

  private volatile byte[] greeting = new byte[0];

  /** Rank 0's side of the calls that concern the whole study. */
  interface Leader extends Calls {
    void closed(long simulation);
  }

  /** {@code buffers} gives the one for a simulation. */
  Ingest(Space space, Routing routing, int rank, LongFunction<Samples> buffers, Leader leader) {
    this.space = space;
    this.routing = routing;
    this.rank = rank;
    this.buffers = buffers;
    this.leader = leader;
  }

  /**
   * Sets what a simulation is told when it opens. {@code timeout} is how long a call may be kept
   * waiting.
   */
  void greetWith(List<RendezvousPoint.At> addresses, Duration timeout) {
    ObjectNode json =
        Json.object()
            .put("whole_simulations", routing.wholeSimulations())
            .put("timeout", Math.max(1, timeout.toSeconds()));
    addresses.stream().map(RendezvousPoint.At::toString).forEach(json.putArray("addresses")::add);
    greeting = json.toString().getBytes(UTF_8);
  }

  /** The simulations that have called since the last time, or are being kept waiting. */
  long[] takeActive() {
    long[] active = calling.keySet().stream().mapToLong(id -> id).toArray();
    Arrays.stream(active).forEach(id -> calling.remove(id, 0));
    return active;
  }

  @Override
  public byte[] call(String name, byte[] body) {
    return leader.call(name, body);
  }

  @Override
  protected byte[] serve(String name, InputStream body) throws IOException {
    if (!name.equals(OPEN) && !name.equals(STEPS) && !name.equals(CLOSE)) {
      return super.serve(name, body);
    }
    FrameReader in = new FrameReader(body);
    long id = in.take(Long.BYTES).getLong();
    int count = in.takeInt();
    boolean fits = count >= 0 && count <= in.remaining() / Double.BYTES;
    Require.that(fits, "the call is shorter than its parameters");
    double[] parameters = new double[count];
    in.take(Double.BYTES * count).asDoubleBuffer().get(parameters);
    space.requireFit(parameters);
    calling.merge(id, 1, Integer::sum);
    try {
      if (name.equals(STEPS)) {
        admit(id, parameters, in);
      } else if (name.equals(CLOSE)) {
        leader.closed(id);
      }
      return name.equals(OPEN) ? greeting : new byte[0];
    } finally {
      calling.merge(id, -1, Integer::sum);
    }
  }

  @Override
  protected void receive(InputStream body) throws IOException {
    serve(STEPS, body);
  }

  /** The sound frames are admitted, and then the first of the others is refused. */
  private void admit(long id, double[] parameters, FrameReader frame) throws IOException {
    SampleLayout layout = space.layout();
    List<String> refusals = new ArrayList<>();
    while (frame.nextFrame()) {
      int step = frame.takeInt();
      try {
        Require.that(routing.rankOf(id, step) == rank, "it belongs to another rank");
        buffers.apply(id).put(id, step, layout, space.sample(parameters, step, frame));
      } catch (BadInputException | BufferUnderflowException e) {
        String why =
            Objects.requireNonNullElse(e.getMessage(), "its frame is shorter than its fields");
        refusals.add("step " + step + " of simulation " + id + " is refused: " + why);
      }
    }
    Require.that(refusals.isEmpty(), refusals.stream().findFirst().orElse(""));
  }
}
