package dev.lockstep.jobs.internal.report;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.TimelineSummary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A timeline in Chrome's trace-event format: a process for each rank, and a thread for each
 * replica.
 */
final class TraceFile {
  static final String NAME = "trace.json";

  private TraceFile() {}

  static void write(Path file, List<TimelineSummary> timelines) {
    long origin =
        timelines.stream()
            .flatMap(timeline -> timeline.spans().stream().limit(1))
            .mapToLong(TimelineSummary.Span::start)
            .min()
            .orElse(0);
    Disk.publish(
        file,
        draft -> {
          try (JsonGenerator out = Json.MAPPER.createGenerator(Files.newOutputStream(draft))) {
            out.writeStartObject();
            out.writeArrayFieldStart("traceEvents");
            for (TimelineSummary timeline : timelines) {
              write(timeline, origin, out);
            }
            out.writeEndArray();
            out.writeEndObject();
          }
        });
  }

  private static void write(TimelineSummary timeline, long origin, JsonGenerator out)
      throws IOException {
    out.writeTree(naming(timeline, "process_name", "rank " + timeline.rank()));
    out.writeTree(naming(timeline, "thread_name", "replica " + timeline.replica()));
    for (TimelineSummary.Span span : timeline.spans()) {
      // Whole microseconds, so that neighbours never overlap by a rounding.
      long start = (span.start() - origin) / 1000;
      long length = (span.end() - origin) / 1000 - start;
      // A viewer cannot tell whether an empty span lies inside its neighbour.
      if (length > 0) {
        out.writeTree(
            event(timeline, "X", Setting.spell(span.phase())).put("ts", start).put("dur", length));
      }
    }
  }

  private static ObjectNode naming(TimelineSummary timeline, String what, String name) {
    return event(timeline, "M", what).set("args", Json.object().put("name", name));
  }

  /**
   * Perfetto takes 0 for the idle task, and wants a thread's id to be unique among all processes.
   */
  private static ObjectNode event(TimelineSummary timeline, String kind, String name) {
    int process = timeline.rank() + 1;
    return Json.object()
        .put("ph", kind)
        .put("name", name)
        .put("pid", process)
        .put("tid", process * 10_000 + timeline.replica());
  }
}
