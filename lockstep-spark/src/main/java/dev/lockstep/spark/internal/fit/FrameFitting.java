package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.Fitting;
import dev.lockstep.model.internal.columns.TensorColumn;
import dev.lockstep.model.internal.columns.WeightColumn;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/** Reads a fit's frames once, and fits their encoders or takes them from its checkpoints. */
final class FrameFitting {
  final InputFrames frames;
  final FittedJob fitted;
  final Encoding encoding;

  /** What the fit's own checkpoints are to hold. */
  final CheckpointedJob checkpointed;

  FrameFitting(
      Dataset<?> frame, Request request, Job job, Path checkpoints, Consumer<Notice> notes) {
    Optional<CheckpointedJob> saved = CheckpointedJob.ofNewest(checkpoints);
    Optional<Encoders> earlier = saved.map(CheckpointedJob::encoders);

    boolean fresh = CheckpointFolder.checkpointsIn(checkpoints).isEmpty();
    FittingRules usual = fresh ? FittingRules.CURRENT : FittingRules.FORMAT_1;
    Fitting fitting = new Fitting(job, earlier.map(Encoders::rules).orElse(usual));
    frames = new InputFrames(frame, request, fitting);
    FrameSurvey found = FrameSurvey.of(frames);
    requireRows(found, job);
    Map<String, String> rows =
        Map.of(
            "the list of columns", frames.plan.features().toString(),
            "the checksum of the rows", Long.toHexString(found.checksum));
    CheckpointedJob asked = new CheckpointedJob(job.resolved(), rows, Map.of(), null);
    Optional<String> conflict = saved.flatMap(asked::conflictWith);
    Require.that(
        conflict.isEmpty(),
        "cannot resume from " + request.where().resumeFrom() + ": " + conflict.orElse(""));
    Encoders encoders =
        earlier.map(fitting::resumed).orElseGet(() -> fit(fitting, found, frame.schema(), notes));
    checkpointed = asked.with(encoders);
    fitted = FittedJob.of(job, encoders);
    Map<String, Encoding.Packing> tensors = new HashMap<>();
    for (TensorColumn tensor : encoders.features().of(TensorColumn.class)) {
      tensors.put(tensor.name(), found.packingOf(frames.plan.features().indexOf(tensor.name())));
    }
    String json = encoders.toJson().toString();
    encoding =
        new Encoding(
            json,
            fitted.target().group(),
            fitted.target().weight(),
            fitted.target().partial(),
            tensors,
            request.where().blockBytes());
    TableSource.reportUnlabelled(found.unlabelledRows, notes);
    frames.plan.split().remarks().forEach(notes);
    String validating = ", " + Spelling.count(found.validationRows, "validation row");
    String training = Spelling.count(found.trainingRows, "training row");
    notes.accept(Notice.info(training + (found.validationRows == 0 ? "" : validating)));
  }

  private Encoders fit(
      Fitting fitting, FrameSurvey found, StructType schema, Consumer<Notice> notes) {
    Profile surveyed = found.survey.profile(FrameColumn.FRAME);
    Profile profile = surveyed.with(surveyed.features().columns(), frames.unkept);
    if (fitting.rules().heedsSparkMetadata()) {
      profile = DeclaredClasses.applyTo(profile, schema, fitting.job());
    }
    Encoders all = fitting.encoders(profile, notes);
    List<String> hidden = new ArrayList<>(all.hidden());
    hidden.removeIf(name -> !found.hiding.isHarmless(frames.plan.features().indexOf(name)));
    return all.hiding(hidden);
  }

  private static void requireRows(FrameSurvey found, Job job) {
    Require.that(
        found.trainingRows > 0,
        FrameColumn.FRAME + " has no rows" + (found.validationRows > 0 ? " to train on" : ""));
    Require.that(
        found.validationRows > 0 || !job.data().isValidated(),
        job.data().hasSeparateValidation()
            ? "the validation data has no rows"
            : FrameColumn.FRAME
                + " has too few rows to hold any out; set epochs, or give validation data");
    Require.that(
        found.weightlessRows == 0 || found.weightlessRows < found.validationRows,
        WeightColumn.allZero(InputFrames.VALIDATION, job.data().weight().orElse(""), "row"));
  }
}
