package dev.lockstep.spark.internal.fit;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.ResumedDefaults;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.MemoryCheck;
import dev.lockstep.launch.internal.agent.Scratch;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.networks.ModelSize;
import dev.lockstep.spark.internal.ExecutorMemory;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.prediction.Answers;
import dev.lockstep.spark.internal.ranks.Barrier;
import dev.lockstep.spark.internal.ranks.StagedLaunch;
import dev.lockstep.spark.internal.saved.HadoopPath;
import dev.lockstep.spark.internal.saved.RunFiles;
import java.io.IOException;
import java.nio.file.Path;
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
public record SparkFit(Request request, Consumer<Notice> notes) {
  private static final DateTimeFormatter FOLDER_TIME =
      DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT);

  /** Checks the columns, and adds those that the model is likely to. */
  public StructType schema(StructType schema, Answers answers) {
    scala.Option<SparkSession> session = SparkSession.getActiveSession();
    Configuration hadoop =
        session.isDefined()
            ? session.get().sparkContext().hadoopConfiguration()
            : new Configuration();
    FrameJob job = new FrameJob(request, schema, hadoop, note -> {});
    DataSection data = job.data();
    InputFrames.featuresOf(schema, request, data);
    List<StructField> labels =
        data.labels().stream().map(name -> InputFrames.field(schema, name)).toList();
    Map<String, Task> tasks = new HashMap<>(job.tasks());
    labels.stream()
        .filter(label -> DeclaredClasses.countOf(label).isPresent())
        .forEach(label -> tasks.putIfAbsent(label.name(), Task.MULTICLASS));
    return answers.expected(schema, labels, tasks);
  }

  public RunFiles fit(org.apache.spark.sql.Dataset<?> frame) {
    try (Scratch scratch = Scratch.create()) {
      DriverFiles files = new DriverFiles(scratch.folder());
      train(frame, files);
      return RunFiles.read(HadoopPath.of(files.part(DriverFiles.MODEL)), true);
    } catch (IOException e) {
      throw new LockstepException("cannot make a temporary folder: " + e, e);
    }
  }

  private void train(org.apache.spark.sql.Dataset<?> frame, DriverFiles files) {
    SparkContext spark = frame.sparkSession().sparkContext();
    Request.Where where = request.where();
    FrameJob source = new FrameJob(request, frame.schema(), spark.hadoopConfiguration(), notes);
    Job job = source.read(files, request.code());
    InputFrames.featuresOf(frame.schema(), request, job.data());

    Barrier barrier =
        new Barrier(spark, where.workers(), where.maxRestarts(), where.startTimeout(), notes);
    StagedLaunch staged = where.hosts() == null ? null : staged(spark, where.hosts());
    if (staged == null) {
      barrier.check();
    }
    mirrorCheckpoints(source, job, files, spark.hadoopConfiguration());

    Path checkpoints = files.part(DriverFiles.CHECKPOINTS);
    FrameFitting fitting =
        new FrameFitting(
            frame, request, ResumedDefaults.applyTo(job, checkpoints), checkpoints, notes);
    tryOut(fitting.fitted, spark);
    Encoding encoding = fitting.encoding;
    String forRanks = source.forRanks(fitting.fitted, files);
    String saved = fitting.checkpointed.toJson().toString();
    RankFit rank = new RankFit(forRanks, saved, encoding, request.code(), where.stagingDir());
    PartitionCellIssues issues = new PartitionCellIssues(spark);
    IntFunction<JavaRDD<byte[]>> shards =
        count -> RowDistributor.distribute(fitting.frames, encoding, count, issues);
    if (staged == null) {
      barrier.run(shards, rank::inTask, files);
    } else {
      StagedLaunch.Filling<byte[]> write =
          (chunks, folder) -> RowShard.write(chunks, folder, encoding, () -> {});
      staged.run(shards, write, rank::onHost, files);
    }
    issues.describe().forEach(line -> notes.accept(Notice.warning(line)));
  }

  private StagedLaunch staged(SparkContext spark, String hosts) {
    Request.Where at = request.where();
    return new StagedLaunch(
        spark, hosts, at.launcher(), at.stagingDir(), at.maxRestarts(), at.startTimeout(), notes);
  }

  /** Tries the job and the factories on the fitted columns, before any row is staged. */
  private void tryOut(FittedJob fitted, SparkContext spark) {
    UserFactories code = request.code();
    code.trainer(fitted, code.heads(fitted)).build();
    if (request.where().hosts() == null) {
      ModelSize.States states =
          MemoryCheck.states(fitted.job(), code.optimizer(fitted), request.where().workers());
      new ExecutorMemory(spark.getConf())
          .checkTraining(fitted.spec().factory(), states, request.where().workers(), notes);
    }
  }

  /** Each fit has a folder of its own, since a cross-validation runs many with the same params. */
  private void mirrorCheckpoints(
      FrameJob source, Job job, DriverFiles files, Configuration hadoop) {
    String resumed = request.where().resumeFrom();
    Optional<HadoopPath> parent =
        Optional.ofNullable(request.where().checkpointDir())
            .map(place -> HadoopPath.at(place, hadoop));
    Require.that(
        job.training().checkpoint().enabled() || (resumed == null && parent.isEmpty()),
        "checkpointDir and resumeFrom need checkpoints, and the job's checkpoint.enabled is false");
    if (resumed != null) {
      Require.that(
          files.mirrorIn(HadoopPath.at(resumed, hadoop)) > 0,
          resumed
              + " holds no checkpoint. resumeFrom takes the fit-* folder that an earlier fit made under checkpointDir.");
    } else if (job.training().checkpoint().enabled()) {
      parent.or(source::checkpointDir).ifPresent(folder -> mirrorInNewFolder(folder, files));
    }
  }

  private void mirrorInNewFolder(HadoopPath parent, DriverFiles files) {
    String time = LocalDateTime.now(ZoneOffset.UTC).format(FOLDER_TIME);
    HadoopPath own =
        parent.child("fit-" + time + "-" + UUID.randomUUID().toString().substring(0, 8));
    own.createFolder();
    files.mirrorIn(own);
    notes.accept(Notice.info("checkpoints go to " + own));
  }
}
