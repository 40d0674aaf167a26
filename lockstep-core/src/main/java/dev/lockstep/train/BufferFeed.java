package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Seeds;
import dev.lockstep.train.internal.SampleFeed;
import dev.lockstep.train.internal.checkpoint.RunState;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The samples of one rank's {@code StreamBuffer}, all of which a checkpoint holds. */
final class BufferFeed implements SampleFeed {
  private final Samples samples;
  private final Group ranks;
  private final long seed;

  BufferFeed(Samples samples, Replicas replicas) {
    this.samples = samples;
    ranks = replicas.ranks();
    seed = replicas.settings().seed();
    seedDraws(0);
  }

  @Override
  public String describe() {
    return "a stream";
  }

  @Override
  public boolean readsLog() {
    return false;
  }

  @Override
  public Samples.Level await(long wanted, Duration most) {
    return samples.await(wanted, most);
  }

  @Override
  public Samples.Level level() {
    return samples.level();
  }

  @Override
  public List<byte[]> draw(long count) {
    return samples.draw(count);
  }

  @Override
  public SampleLayout layout() {
    return samples.layout();
  }

  /**
   * The other ranks wait for rank 0's listeners, so that all which those know of is in a buffer.
   */
  @Override
  public void save(ObjectNode state, Map<String, byte[]> files) {
    ranks.gather("the start of a checkpoint", new byte[0]);
    List<byte[]> buffers = ranks.gather("the buffers", samples.snapshot());
    state.put("buffers", buffers.size());
    IntStream.range(0, buffers.size())
        .forEach(rank -> files.put(RunState.bufferFile(rank), buffers.get(rank)));
  }

  @Override
  public void restore(JsonNode state, Map<String, byte[]> files) {
    samples.restore(
        IntStream.range(0, state.path("buffers").asInt())
            .mapToObj(rank -> requireNonNull(files.get(RunState.bufferFile(rank))))
            .toList(),
        rank -> rank % ranks.size() == ranks.rank());
    seedDraws(state.path("step").asLong());
  }

  private void seedDraws(long steps) {
    samples.seed(Seeds.derive(seed, Seeds.Use.DRAWS, steps, ranks.rank()));
  }
}
