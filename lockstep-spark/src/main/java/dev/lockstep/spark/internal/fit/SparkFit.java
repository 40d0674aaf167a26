package dev.lockstep.spark.internal.fit;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.launch.internal.agent.Scratch;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.spark.internal.ExecutorMemory;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.prediction.Answers;
import dev.lockstep.spark.internal.ranks.Barrier;
import dev.lockstep.spark.internal.ranks.StagedLaunch;
import dev.lockstep.spark.internal.saved.HadoopPath;
import dev.lockstep.spark.internal.saved.RunFiles;
import java.io.IOException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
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
  private final Consumer<Notice> notes;

  public SparkFit(Request request, Consumer<Notice> notes) {
    this.request = request;
    this.notes = notes;
  }

  /** Checks the columns, and adds those that the model is likely to. */
  public StructType schema(StructType schema, Answers answers) {
    scala.Option<SparkSession> session = SparkSession.getActiveSession();
    FrameJob job =
        new FrameJob(
            request,
            schema,
            session.isDefined()
                ? session.get().sparkContext().hadoopConfiguration()
                : new Configuration(),
            note -> {});
    DataSection data = job.data();
    InputFrames.featuresOf(schema, request, data);
    List<StructField> labels =
        data.labels().stream()
            .map(name -> InputFrames.field(schema, name, FrameColumn.FRAME))
            .toList();
    Map<String, Task> tasks = new HashMap<>(job.tasks());
    labels.stream()
        .filter(label -> DeclaredClasses.countOf(label).isPresent())
        .forEach(label -> tasks.putIfAbsent(label.name(), Task.MULTICLASS));
    return answers.expected(schema, labels, tasks);
  }

  public RunFiles fit(org.apache.spark.sql.Dataset<?> frame) {
    try (Scratch scratch = Scratch.create()) {
      DriverFiles depot = new DriverFiles(scratch.folder());
      train(frame, depot);
      return RunFiles.read(HadoopPath.of(depot.part(DriverFiles.MODEL)), true);
    } catch (IOException e) {
      throw new LockstepException("cannot make a temporary folder: " + e, e);
    }
  }

  private void train(org.apache.spark.sql.Dataset<?> frame, DriverFiles depot) {
    SparkContext spark = frame.sparkSession().sparkContext();
    Request.Where where = request.where();
    FrameJob source = new FrameJob(request, frame.schema(), spark.hadoopConfiguration(), notes);
    Job job = source.read(depot);
    ((ObjectNode) job.resolved()).remove(request.code().replacedKeys());
    InputFrames.featuresOf(frame.schema(), request, job.data());
    String hosts = where.hosts();
    Barrier barrier =
        new Barrier(spark, where.workers(), where.maxRestarts(), where.startTimeout(), notes);
    StagedLaunch handover =
        hosts == null
            ? null
            : new StagedLaunch(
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

    FrameFitting fitting =
        new FrameFitting(frame, request, job, depot.part(DriverFiles.CHECKPOINTS), notes);
    tryOut(fitting.fitted, spark);
    Encoding encoding = fitting.encoding;
    RankFit rank =
        new RankFit(
            source.forRanks(fitting.fitted, depot),
            fitting.checkpointed.toJson().toString(),
            encoding,
            request.code(),
            where.stagingDir());
    PartitionCellIssues issues = new PartitionCellIssues(spark);
    IntFunction<JavaRDD<byte[]>> shards =
        count -> RowDistributor.deal(fitting.frames, encoding, count, issues);
    if (handover == null) {
      barrier.run(shards, rank::inTask, depot);
    } else {
      handover.run(
          shards,
          (chunks, folder) -> RowShard.write(chunks, folder, encoding),
          rank::onHost,
          depot);
    }
    issues.describe().forEach(line -> notes.accept(Notice.warning(line)));
  }

  /** Tries the job and the factories on the fitted columns, before any row is staged. */
  private void tryOut(FittedJob fitted, SparkContext spark) {
    UserFactories code = request.code();
    code.trainer(fitted, code.heads(fitted)).build();
    if (request.where().hosts() == null) {
      new ExecutorMemory(spark.getConf())
          .checkTraining(
              fitted.spec().factory(), code.optimizer(fitted), request.where().workers(), notes);
    }
  }

  /** Each fit has a folder of its own, since a cross-validation runs many with the same params. */
  private void mirrorCheckpoints(
      FrameJob source, Job job, DriverFiles depot, Configuration hadoop) {
    String resumed = request.where().resumeFrom();
    Optional<HadoopPath> parent =
        Optional.ofNullable(request.where().checkpointDir())
            .map(place -> HadoopPath.at(place, hadoop));
    Require.that(
        job.checkpoint().enabled() || (resumed == null && parent.isEmpty()),
        "checkpointDir and resumeFrom need checkpoints, and the job's checkpoint.enabled is false");
    if (resumed != null) {
      Require.that(
          depot.mirrorIn(HadoopPath.at(resumed, hadoop)) > 0,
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
                notes.accept(Notice.info("checkpoints go to " + own));
              });
    }
  }
}
