package dev.lockstep.services.internal.servers;

import dev.lockstep.BadInputException;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.services.internal.rpc.Calls;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The calls that the chief answers. Each has its caller's side here too, so that the two are read
 * together.
 */
record ChiefCalls(HeartbeatServer heartbeats, TaskRegistry registry, WorkQueue queue)
    implements Calls {
  @Override
  public byte[] call(String name, byte[] body) {
    Packet.Reader in = new Packet.Reader(body);
    Packet out = new Packet();
    switch (name) {
      case "beat" -> {
        HeartbeatServer.Answer answer =
            heartbeats.beat(
                new HeartbeatServer.Beat((int) in.whole(), in.text(), in.text(), failureIn(in)));
        withFailure(out.put(answer.incarnation()).put(answer.ended() ? 1 : 0), answer.failure());
      }
      case "encoders" -> queue.encoders().ifPresent(out::put);
      case "server" -> registry.enrolServer((int) in.whole(), (int) in.whole());
      case "enrol" -> {
        int rank = (int) in.whole();
        TaskRegistry.Enrolment enrolment =
            new TaskRegistry.Enrolment((int) in.whole(), new LinkedHashMap<>());
        while (in.hasMore()) {
          enrolment.settings().put(in.text(), in.text());
        }
        out.put(registry.enrol(rank, enrolment).stream().mapToLong(port -> port).toArray());
      }
      case "next" ->
          queue
              .next(new WorkQueue.Seat((int) in.whole(), (int) in.whole()), in.whole(), in.bytes())
              .ifPresent(item -> item.write(out).put(queue.buffers()));
      case "samples" ->
          queue
              .drawn()
              .slice(in.whole(), (int) in.whole(), (int) in.whole())
              .ifPresent(samples -> samples.forEach(out.put(samples.size())::put));
      case "totals" ->
          queue
              .totals(in.whole(), (int) in.whole(), LossTotals.read(in))
              .ifPresent(totals -> totals.write(out));
      default -> throw new BadInputException("the chief has no call " + Spelling.quote(name));
    }
    return out.bytes();
  }

  static HeartbeatServer.Answer beat(Calls chief, HeartbeatServer.Beat beat) {
    Packet.Reader in =
        chief.call(
            "beat",
            withFailure(
                new Packet().put(beat.rank()).put(beat.incarnation()).put(beat.signal()),
                beat.failure()));
    return new HeartbeatServer.Answer(in.text(), in.whole() == 1, failureIn(in));
  }

  /** Waits for the chief to have its encoders. */
  static String encoders(Calls chief) {
    while (true) {
      Packet.Reader answer = chief.call("encoders", new Packet());
      if (answer.hasMore()) {
        return answer.text();
      }
    }
  }

  static void enrolServer(Calls chief, int rank, int port) {
    chief.call("server", new Packet().put(rank).put(port));
  }

  /** Waits for training to start, and returns the servers' ports. */
  static List<Integer> enrol(Calls chief, int rank, TaskRegistry.Enrolment enrolment) {
    Packet out = new Packet().put(rank).put(enrolment.replicas());
    enrolment.settings().forEach((name, value) -> out.put(name).put(value));
    long[] ports = new long[0];
    while (ports.length == 0) {
      ports = chief.call("enrol", out).wholes();
    }
    return Arrays.stream(ports).mapToObj(port -> (int) port).toList();
  }

  /**
   * Hands in the report of the item with this ticket, and waits for the next. The model's buffers
   * follow it in the packet.
   */
  static Packet.Reader next(Calls chief, WorkQueue.Seat seat, long ticket, byte[] report) {
    Packet.Reader answer =
        chief.call(
            "next", new Packet().put(seat.rank()).put(seat.replica()).put(ticket).put(report));
    while (!answer.hasMore()) {
      answer =
          chief.call(
              "next", new Packet().put(seat.rank()).put(seat.replica()).put(-1).put(new byte[0]));
    }
    return answer;
  }

  /** As {@link DrawnBatches#slice}. */
  static Optional<List<byte[]>> samples(Calls chief, long step, int part, int parts) {
    Packet.Reader answer = chief.call("samples", new Packet().put(step).put(part).put(parts));
    return answer.hasMore()
        ? Optional.of(Stream.generate(answer::bytes).limit(answer.whole()).toList())
        : Optional.empty();
  }

  /** Waits for the losses of all slices of a step. */
  static LossTotals totals(Calls chief, WorkItem item, LossTotals own) {
    while (true) {
      Packet.Reader answer =
          chief.call("totals", own.write(new Packet().put(item.step()).put(item.part())));
      if (answer.hasMore()) {
        return LossTotals.read(answer);
      }
    }
  }

  private static Packet withFailure(Packet out, @Nullable Failure failure) {
    return failure == null ? out : out.put(failure.toJson().toString());
  }

  private static @Nullable Failure failureIn(Packet.Reader in) {
    return in.hasMore() ? Failure.fromJson(Json.parse(in.text())) : null;
  }
}
