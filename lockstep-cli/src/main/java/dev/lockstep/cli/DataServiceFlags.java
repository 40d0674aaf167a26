package dev.lockstep.cli;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.training.JobPipeline;
import dev.lockstep.services.DataService;
import dev.lockstep.services.DataService.Reading;
import dev.lockstep.services.internal.data.ServiceFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that have a job's batches made by a data service. */
final class DataServiceFlags {
  @Option(
      names = "--data-service",
      paramLabel = "CONFIG.json",
      description = "Take batches from the data service that writes this file.")
  @Nullable Path file;

  @Option(
      names = "--reuse-dataset",
      description = "The workers share one stream, first come first served.")
  boolean shared;

  @Option(names = "--round-robin", description = "With --reuse-dataset: they take strict turns.")
  boolean inTurns;

  @Option(names = "--independent-streams", description = "Each rank reads all rows.")
  boolean independent;

  @Option(names = "--stop-data-service", description = "Have the service exit when the job ends.")
  boolean stops;

  /** Checks the flags. Null if there is no service. */
  @Nullable Function<Group, JobPipeline.Service> connection() {
    Require.that(
        shared || !inTurns,
        "--round-robin needs --reuse-dataset: it is a way of sharing one stream");
    Require.that(
        !shared || !independent, "give --reuse-dataset or --independent-streams, not both");
    Path config = file;
    if (config == null) {
      Require.that(
          !shared && !independent && !stops,
          "--reuse-dataset, --independent-streams and --stop-data-service need --data-service");
      return null;
    }
    ServiceFile.read(config);
    Reading sharing = inTurns ? Reading.ROUND_ROBIN : Reading.SHARED;
    Reading reading = independent ? Reading.INDEPENDENT : shared ? sharing : Reading.SLICES;
    return ranks -> {
      DataService service = DataService.at(config).communicator(() -> ranks).connect();
      return new JobPipeline.Service() {
        @Override
        public Dataset dataset(Map<String, Object> settings, boolean training) {
          String factory = JobPipeline.class.getName();
          return service.dataset(factory, settings, training ? reading : Reading.SLICES);
        }

        @Override
        public void close() {
          service.close();
        }
      };
    };
  }

  /**
   * For the ranks that this process starts. It stops the service itself, since they may be
   * restarted.
   */
  List<String> arguments() {
    List<String> words = new ArrayList<>();
    words.addAll(file == null ? List.of() : List.of("--data-service=" + file.toAbsolutePath()));
    words.addAll(shared ? List.of("--reuse-dataset") : List.of());
    words.addAll(inTurns ? List.of("--round-robin") : List.of());
    words.addAll(independent ? List.of("--independent-streams") : List.of());
    return words;
  }

  /** Call when the job has ended, well or badly, and will not be resumed. */
  void atEnd(Consumer<Notice> notes) {
    try {
      if (stops && file != null) {
        DataService.stop(file);
      }
    } catch (LockstepException e) {
      notes.accept(Notice.warning("cannot stop the data service: " + e.getMessage()));
    }
  }
}
