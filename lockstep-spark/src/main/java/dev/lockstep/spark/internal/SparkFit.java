package dev.lockstep.spark.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.FittedJob;
import dev.lockstep.jobs.internal.Job;
import dev.lockstep.jobs.internal.table.DataSection;
import dev.lockstep.jobs.internal.table.Profile;
import dev.lockstep.launch.internal.agent.Scratch;
import dev.lockstep.spark.internal.ranks.Barrier;
import dev.lockstep.spark.internal.ranks.Handover;
import java.io.IOException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The driver's part of a fit: from a DataFrame to the files of a run folder. */
public final class SparkFit {
  private final Request request;
  private final Consumer<String> notes;

  public SparkFit(Request request, Consumer<String> notes) {
    this.request = request;
    this.notes = notes;
  }

  /** Checks the columns, and returns the labels' fields. */
  public List<StructField> check(StructType schema) {
    scala.Option<SparkSession> session = SparkSession.getActiveSession();
    DataSection data =
        new FrameJob(
                request,
                session.isDefined()
                    ? session.get().sparkContext().hadoopConfiguration()
                    : new Configuration(),
                note -> {})
            .data();
    Frames.featuresOf(schema, request, data);
    return data.labels().stream()
        .map(name -> SparkCells.field(schema, name, Frames.TRAIN))
        .toList();
  }

  public RunFiles fit(org.apache.spark.sql.Dataset<?> frame) {
    try (Scratch scratch = Scratch.create()) {
      Depot depot = new Depot(scratch.folder());
      train(frame, depot);
      return RunFiles.read(Storage.of(depot.part(Depot.MODEL)));
    } catch (IOException e) {
      throw new LockstepException("cannot make a temporary folder: " + e, e);
    }
  }

  private void train(org.apache.spark.sql.Dataset<?> frame, Depot depot) {
    SparkContext spark = frame.sparkSession().sparkContext();
    Request.Where where = request.where();
    FrameJob source = new FrameJob(request, spark.hadoopConfiguration(), notes);
    Job job = source.read(depot.part(Depot.INPUTS));
    Frames.featuresOf(frame.schema(), request, job.data());
    String hosts = where.hosts();
    Barrier barrier =
        new Barrier(spark, where.workers(), where.maxRestarts(), where.startTimeout(), notes);
    Handover handover =
        hosts == null
            ? null
            : new Handover(
                spark,
                hosts,
                where.launcher(),
                where.stagingDir(),
                where.maxRestarts(),
                where.startTimeout(),
                notes);
    if (handover == null) {
      barrier.check();
    }
    mirrorCheckpoints(source, job, depot, spark.hadoopConfiguration());

    Frames frames = new Frames(frame, request, job);
    Encoding encoding = survey(frames, job);
    RankFit rank =
        new RankFit(source.text.tree().toString(), encoding, request.code(), where.stagingDir());
    IntFunction<JavaRDD<byte[]>> shards = count -> Dealer.deal(frames, encoding, count);
    if (handover == null) {
      barrier.run(shards, rank::inTask, depot);
    } else {
      handover.run(
          shards, (chunks, folder) -> Shard.write(chunks, folder, encoding), rank::onHost, depot);
    }
  }

  /** Fits the columns, and tries the job and the factories on them before any row is staged. */
  private Encoding survey(Frames frames, Job job) {
    Census census = Census.of(frames);
    Require.that(
        census.trainingRows > 0,
        Frames.TRAIN + " has no rows" + (census.validationRows > 0 ? " to train on" : ""));
    Require.that(
        census.validationRows > 0 || !job.data().isValidated(),
        job.data().hasSeparateValidation()
            ? "the validation data has no rows"
            : Frames.TRAIN
                + " has too few rows to hold any out; set epochs, or give validation data");
    Profile profile = census.survey.profile(Frames.TRAIN);
    Code code = request.code();
    FittedJob fitted =
        FittedJob.of(job, code.architecture().orElse(job.architecture()), profile, notes);
    code.trainer(fitted, code.heads(fitted)).build();
    notes.accept(
        Spelling.count(census.trainingRows, "training row")
            + (census.validationRows == 0
                ? ""
                : ", " + Spelling.count(census.validationRows, "validation row")));
    return Encoding.of(fitted, profile, census, frames.plan, request.where().blockBytes());
  }

  /** Each fit has a folder of its own, since a cross-validation runs many with the same params. */
  private void mirrorCheckpoints(FrameJob source, Job job, Depot depot, Configuration hadoop) {
    String resumed = request.where().resumeFrom();
    Optional<Storage> parent =
        Optional.ofNullable(request.where().checkpointDir())
            .map(place -> Storage.at(place, hadoop));
    Require.that(
        job.checkpoint().enabled() || (resumed == null && parent.isEmpty()),
        "checkpointDir and resumeFrom need checkpoints, and the job's checkpoint.enabled is false");
    if (resumed != null) {
      Require.that(
          depot.mirrorIn(Storage.at(resumed, hadoop)) > 0,
          resumed
              + " holds no checkpoint. resumeFrom takes the fit-* folder that an earlier fit made under checkpointDir.");
    } else if (job.checkpoint().enabled()) {
      String time =
          DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT)
              .format(LocalDateTime.now(ZoneOffset.UTC));
      parent
          .or(source::checkpointDir)
          .map(
              folder ->
                  folder.child("fit-" + time + "-" + UUID.randomUUID().toString().substring(0, 8)))
          .ifPresent(
              own -> {
                own.createFolder();
                depot.mirrorIn(own);
                notes.accept("checkpoints go to " + own);
              });
    }
  }
}
