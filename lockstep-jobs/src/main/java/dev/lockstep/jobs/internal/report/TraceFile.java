package dev.lockstep.jobs.internal.report;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.TimelineSummary;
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

  static void write(Path file, List<TimelineSummary> sheets) {
    long origin =
        sheets.stream()
            .flatMap(sheet -> sheet.spans().stream().limit(1))
            .mapToLong(TimelineSummary.Span::start)
            .min()
            .orElse(0);
    Disk.publish(
        file,
        draft -> {
          try (JsonGenerator out = Json.MAPPER.createGenerator(Files.newOutputStream(draft))) {
            out.writeStartObject();
            out.writeArrayFieldStart("traceEvents");
            for (TimelineSummary sheet : sheets) {
              out.writeTree(
                  event(sheet, "M", "process_name")
                      .set("args", Json.object().put("name", "rank " + sheet.rank())));
              out.writeTree(
                  event(sheet, "M", "thread_name")
                      .set("args", Json.object().put("name", "replica " + sheet.replica())));
              for (TimelineSummary.Span span : sheet.spans()) {
                // Whole microseconds, so that neighbours never overlap by a rounding.
                long start = (span.start() - origin) / 1000;
                long length = (span.end() - origin) / 1000 - start;
                // A viewer cannot tell whether an empty span lies inside its neighbour.
                if (length > 0) {
                  out.writeTree(
                      event(sheet, "X", Setting.spell(span.phase()))
                          .put("ts", start)
                          .put("dur", length));
                }
              }
            }
            out.writeEndArray();
            out.writeEndObject();
          }
        });
  }

  /**
   * Perfetto takes 0 for the idle task, and wants a thread's id to be unique among all processes.
   */
  private static ObjectNode event(TimelineSummary sheet, String kind, String name) {
    int process = sheet.rank() + 1;
    return Json.object()
        .put("ph", kind)
        .put("name", name)
        .put("pid", process)
        .put("tid", process * 10_000 + sheet.replica());
  }
}
