package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Upload;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * One simulation's calls. It gathers frames for each rank, and fills the next message while a few
 * are under way.
 */
public final class Sender implements AutoCloseable {
  static final String ADDRESS = "LOCKSTEP_INGEST";
  static final String SIMULATION = "LOCKSTEP_SIMULATION";

  private static final int MESSAGE_BYTES = 1 << 20;
  private static final long HELD_NANOS = Duration.ofMillis(50).toNanos();

  private final byte[] heading;
  private final long id;
  private final Routing routing;
  private final List<Caller> ranks = new ArrayList<>();
  private final Map<Integer, ByteBuffer> gathered = new TreeMap<>();

  private final Map<Integer, Upload> uploads = new TreeMap<>();
  private long flushedAt = System.nanoTime() - HELD_NANOS;

  public Sender(RendezvousPoint.At first, Token token, long id, double[] parameters) {
    this.id = id;
    heading = new byte[12 + Double.BYTES * parameters.length];
    ByteBuffer out = StepFrames.wrap(heading).putLong(id).putInt(parameters.length);
    Arrays.stream(parameters).forEach(out::putDouble);
    try (Caller caller = new Caller("the study at " + first, first, token, Duration.ofMinutes(1))) {
      JsonNode answer = Json.parse(new String(caller.call(Ingest.OPEN, heading), UTF_8));
      Duration timeout = Duration.ofSeconds(answer.path("timeout").asLong());
      for (JsonNode listed : answer.path("addresses")) {
        RendezvousPoint.At address = RendezvousPoint.At.parse(listed.asText());
        ranks.add(new Caller("the study's rank " + ranks.size(), address, token, timeout));
      }
      routing = new Routing(answer.path("whole_simulations").asBoolean(), ranks.size());
    }
  }

  /** For a process that a study has started. */
  public static Sender fromVariables(double[] parameters) {
    Variables variables = Variables.ofProcess();
    Require.that(
        variables.has(ADDRESS) && variables.text(SIMULATION).matches("-?\\d{1,18}"),
        "no study has started this process: it lacks " + ADDRESS + " or " + SIMULATION);
    return new Sender(
        variables.read(ADDRESS, RendezvousPoint.At::parse),
        variables.read(Token.VARIABLE, file -> Token.read(Path.of(file))),
        Long.parseLong(variables.text(SIMULATION)),
        parameters);
  }

  public void send(int step, Map<String, float[]> fields) {
    int rest = StepFrames.checked(StepFrames.sizeOf(fields) - StepFrames.HEAD_BYTES);
    add(step, StepFrames.HEAD_BYTES + rest, out -> StepFrames.write(step, fields, out));
  }

  /** Sends the frames of a pipe until it ends. */
  public void relay(InputStream pipe) throws IOException {
    for (Optional<byte[]> next = StepFrames.read(pipe);
        next.isPresent();
        next = StepFrames.read(pipe)) {
      byte[] frame = next.get();
      int step = StepFrames.wrap(frame).getInt(StepFrames.HEAD_BYTES);
      add(step, frame.length, out -> out.put(frame));
      if (pipe.available() == 0) {
        flush();
      }
    }
  }

  public void finish() {
    flush();
    uploads.values().forEach(Upload::awaitAll);
    ranks.get(0).call(Ingest.CLOSE, heading);
  }

  @Override
  public void close() {
    ranks.forEach(Caller::close);
  }

  private void add(int step, int bytes, Consumer<ByteBuffer> frame) {
    int rank = routing.rankOf(id, step);
    if (gathered.containsKey(rank) && gathered.get(rank).remaining() < bytes) {
      flush(rank);
    }
    ByteBuffer message = gathered.get(rank);
    if (message == null || message.remaining() < bytes) {
      message =
          StepFrames.wrap(new byte[heading.length + Math.max(MESSAGE_BYTES, bytes)]).put(heading);
      gathered.put(rank, message);
    }
    frame.accept(message);
    if (System.nanoTime() - flushedAt >= HELD_NANOS) {
      flush();
    }
  }

  private void flush() {
    List.copyOf(gathered.keySet()).forEach(this::flush);
    flushedAt = System.nanoTime();
  }

  private void flush(int rank) {
    ByteBuffer message = requireNonNull(gathered.get(rank));
    if (message.position() > heading.length) {
      Upload upload = uploads.computeIfAbsent(rank, first -> ranks.get(rank).upload());
      upload.send(message);
      gathered.remove(rank);
      upload.reclaim().ifPresent(sent -> gathered.put(rank, sent.position(heading.length)));
    }
  }
}
