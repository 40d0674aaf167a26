package dev.lockstep.jobs.internal.training;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Pipeline;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * A job's rows, as a data worker builds them. It reads the job's files at the same paths as the
 * trainer.
 */
public final class JobPipeline implements Pipeline.Factory {
  /** Where a job's batches are made, if not in the trainer. */
  public interface Service extends AutoCloseable {
    /**
     * {@code training} rows are read in the mode that the user chose, and others by the batch plan.
     */
    Dataset dataset(Map<String, Object> settings, boolean training);

    @Override
    void close();
  }

  static Staging.Staged from(Service service, Job job, Encoders encoders, int fold, Path folder) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("fold", fold);
    settings.put("job", job.resolved().toString());
    settings.put("encoders", Json.MAPPER.convertValue(encoders.toJson(), Map.class));
    settings.put("folder", folder.toAbsolutePath().toString());
    Dataset train = part(service, settings, true);
    return new Staging.Staged(
        train, job.data().isValidated() ? part(service, settings, false) : null);
  }

  private static Dataset part(Service service, Map<String, Object> settings, boolean training) {
    settings.put("training", training);
    return service.dataset(Map.copyOf(settings), training);
  }

  @Override
  public Dataset build(Map<String, Object> settings) {
    Path folder = Path.of(String.valueOf(settings.get("folder")));
    ObjectNode tree = (ObjectNode) Json.parse(String.valueOf(settings.get("job")));
    tree.withObjectProperty("model").remove("init");
    Job job = Job.read(new JobText("the job", tree), folder);
    Consumer<Notice> notes = notice -> notice.log(LoggerFactory.getLogger(JobPipeline.class));
    Staging staging =
        new Staging(new Tables(job.data(), folder), job.training().seed(), ReadingProgress.NONE);
    Staging.Staged staged =
        staging.stage(
            Encoders.parse(Json.MAPPER.valueToTree(settings.get("encoders")).toString()),
            ((Number) settings.getOrDefault("fold", 0)).intValue(),
            notes);
    return Boolean.TRUE.equals(settings.get("training"))
        ? staged.train()
        : requireNonNull(staged.validation());
  }
}
