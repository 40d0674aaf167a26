package dev.lockstep.spark.internal.fit;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.Fitting;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.train.internal.CheckpointFolder;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.types.StructType;

/** Reads a fit's frames once, and fits their encoders or takes them from its checkpoints. */
final class FrameFitting {
  final InputFrames frames;
  final FittedJob fitted;
  final Encoding encoding;

  /** What the fit's own checkpoints are to hold. */
  final CheckpointedJob checkpointed;

  FrameFitting(
      org.apache.spark.sql.Dataset<?> frame,
      Request request,
      Job job,
      Path checkpoints,
      Consumer<Notice> notes) {
    Optional<CheckpointedJob> saved = CheckpointedJob.ofNewest(checkpoints);
    Optional<Encoders> earlier = saved.map(CheckpointedJob::encoders);
    Architecture architecture = request.code().architecture().orElse(job.architecture());
    Fitting fitting =
        new Fitting(
            job,
            architecture,
            earlier
                .map(Encoders::rules)
                .orElse(
                    CheckpointFolder.checkpointsIn(checkpoints).isEmpty()
                        ? FittingRules.CURRENT
                        : FittingRules.FORMAT_1));
    frames = new InputFrames(frame, request, fitting);
    FrameSurvey census = FrameSurvey.of(frames);
    requireRows(census, job);
    CheckpointedJob asked =
        new CheckpointedJob(
            job.resolved(),
            Map.of(
                "the list of columns", frames.plan.features().toString(),
                "the checksum of the rows", Long.toHexString(census.checksum)),
            Map.of(),
            null);
    saved
        .flatMap(asked::conflictWith)
        .ifPresent(
            conflict -> {
              throw new BadInputException(
                  "cannot resume from " + request.where().resumeFrom() + ": " + conflict);
            });
    Encoders encoders =
        earlier.isPresent() ? earlier.get() : fit(fitting, frames, census, frame.schema(), notes);
    checkpointed = asked.with(encoders);
    fitted = FittedJob.of(job, architecture, encoders);
    encoding =
        Encoding.of(fitted, encoders.hidden(), census, frames.plan, request.where().blockBytes());
    notes.accept(
        Notice.info(
            Spelling.count(census.trainingRows, "training row")
                + (census.validationRows == 0
                    ? ""
                    : ", " + Spelling.count(census.validationRows, "validation row"))));
  }

  private static Encoders fit(
      Fitting fitting,
      InputFrames frames,
      FrameSurvey census,
      StructType schema,
      Consumer<Notice> notes) {
    Profile surveyed = census.survey.profile(FrameColumn.FRAME);
    Profile profile = surveyed.with(surveyed.features().columns(), frames.unkept);
    Encoders encoders =
        fitting.encoders(
            fitting.rules().heedsSparkMetadata()
                ? DeclaredClasses.applyTo(profile, schema, fitting.job())
                : profile,
            notes);
    return new Encoders(
        encoders.features(),
        encoders.labels(),
        encoders.hidden().stream()
            .filter(name -> census.hiding.isHarmless(frames.plan.features().indexOf(name)))
            .toList(),
        encoders.notation(),
        encoders.rules());
  }

  private static void requireRows(FrameSurvey census, Job job) {
    Require.that(
        census.trainingRows > 0,
        FrameColumn.FRAME + " has no rows" + (census.validationRows > 0 ? " to train on" : ""));
    Require.that(
        census.validationRows > 0 || !job.data().isValidated(),
        job.data().hasSeparateValidation()
            ? "the validation data has no rows"
            : FrameColumn.FRAME
                + " has too few rows to hold any out; set epochs, or give validation data");
  }
}
