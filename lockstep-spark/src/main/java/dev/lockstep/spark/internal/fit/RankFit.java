package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.HistoryFile;
import dev.lockstep.jobs.internal.scoring.AnswerTally;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.scoring.Scorecard;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.MemoryCheck;
import dev.lockstep.launch.internal.agent.Scratch;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.FinishedRows;
import dev.lockstep.nn.Module;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.ranks.DriverEndpoint;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;

/**
 * A rank's part of a fit.
 *
 * @param jobJson its files are among the driver's inputs
 * @param checkpointedJson a {@link CheckpointedJob}
 * @param place where blocks and working files go; null for Spark's own local folder
 */
record RankFit(
    String jobJson,
    String checkpointedJson,
    Encoding encoding,
    UserFactories code,
    @Nullable String place)
    implements Serializable {
  /** As a task of a barrier stage, which stages its own shard. */
  byte[] inTask(EmbeddedRank rank, Iterator<byte[]> chunks, DriverEndpoint.Address driver) {
    Path parent = Path.of(place != null ? place : localFolder());
    Disk.createFolder(parent);
    try (Scratch scratch = Scratch.in(parent)) {
      Path shard = Files.createDirectory(scratch.folder().resolve("shard"));
      FailureDetector detector = rank.group().detector();
      // The other ranks are patient for as long as rows keep arriving here.
      RowShard.write(
          chunks,
          shard,
          encoding,
          () -> {
            detector.moved();
            detector.throwIfFailed();
          });
      train(rank, List.of(shard), 0, 1, scratch.folder(), driver);
      // After a failure a replica may still be reading.
      RowShard.truncate(shard);
      return new byte[0];
    } catch (IOException e) {
      throw Disk.cannotWrite(parent, e);
    }
  }

  /** As a process of its own, which shares its host's shards with the other ranks there. */
  void onHost(EmbeddedRank rank, List<Path> shards, DriverEndpoint.Address driver) {
    try (Scratch scratch = Scratch.create()) {
      Group ranks = rank.group();
      train(rank, shards, ranks.localRank(), ranks.localSize(), scratch.folder(), driver);
    } catch (IOException e) {
      throw new LockstepException("cannot make a temporary folder: " + e, e);
    }
  }

  private void train(
      EmbeddedRank rank,
      List<Path> shards,
      int first,
      int stride,
      Path folder,
      DriverEndpoint.Address driver) {
    boolean leads = rank.group().rank() == 0;
    Path inputs = folder.resolve(DriverFiles.INPUTS);
    DriverFiles.fetch(driver, DriverFiles.INPUTS, inputs);
    JobText text = new JobText("the job", (ObjectNode) Json.parse(jobJson));
    Job asked = Job.read(text, inputs, code.architecture()::orElse, code.replacedKeys());
    Encoders encoders = encoding.encoders();
    FittedJob fitted = FittedJob.of(asked, encoders);
    Job job = fitted.job();
    Features stored = encoding.stored(encoders);
    FinishedRows train = RowShard.open(shards, false, stored, first, stride).augmented();
    Dataset validation =
        job.data().isValidated() ? RowShard.open(shards, true, stored, first, stride) : null;
    // The limit that this executor sees may be its own container's, and not the host's.
    new MemoryCheck(fitted).requireTraining(rank.group(), train.size(), 1);
    reportRows(rank, train.size());

    List<Head> heads = code.heads(fitted);
    Path run = folder.resolve(DriverFiles.MODEL);
    Disk.createFolder(run);
    Trainer.Builder builder =
        code.trainer(fitted, heads)
            .listener(new HistoryFile(run))
            .mustMatch("the fitted columns", encoding.fingerprint());
    if (job.training().checkpoint().enabled()) {
      Checkpoints own = checkpoints(leads, folder.resolve(DriverFiles.CHECKPOINTS), driver);
      CheckpointedJob saved = CheckpointedJob.parse(checkpointedJson, "the job");
      builder.checkpoints(job.training().checkpoint().timing().apply(saved.attachTo(own)));
    }
    Trainer trainer = builder.build();
    try (Fit fit =
        validation == null
            ? trainer.fit(train.asPartition())
            : trainer.fit(train.asPartition(), Datasets.partition(validation))) {
      AnswerTally answers = fitted.tally(true);
      if (job.thresholds().choosesAny()) {
        tallyOnAll(rank.group(), answers, fit.model().module(), requireNonNull(validation));
      }
      if (leads) {
        fitted.withThresholds(answers, rank.lines()).save(fit.model().module(), run);
        DriverFiles.deposit(driver, run, List.of());
        boolean comparable =
            code.step() == null && code.validation() == null && !fit.history().epochs().isEmpty();
        // A shard is an even sample, so it shows what a constant predictor would score.
        if (comparable && (validation == null ? train : validation).size() > 0) {
          new Scorecard(fitted.spec(), heads)
              .compare(fit.history(), train, validation, rank.lines());
        }
      }
    }
  }

  /** Each rank answers its own rows, and rank 0 adds up all. */
  private static void tallyOnAll(Group ranks, AnswerTally answers, Module module, Dataset own) {
    answers.add(module, own, ranks.detector()::moved);
    List<byte[]> all = ranks.gather("the answers", answers.writeBinary(new Packet()).bytes());
    if (ranks.rank() == 0) {
      Packet.readers(all).stream().skip(1).forEach(answers::mergeBinary);
    }
  }

  /** Rank 0 works on a copy of the driver's checkpoints, and sends it each new one. */
  private static Checkpoints checkpoints(
      boolean leads, Path folder, DriverEndpoint.Address driver) {
    if (leads) {
      DriverFiles.fetch(driver, DriverFiles.CHECKPOINTS, folder);
    }
    return Checkpoints.in(folder)
        .resume(!CheckpointFolder.checkpointsIn(folder).isEmpty())
        .suspendOnSignal(false)
        .afterEach(
            saved -> DriverFiles.deposit(driver, saved, CheckpointFolder.checkpointsIn(folder)));
  }

  private static void reportRows(EmbeddedRank rank, long rows) {
    List<byte[]> counts = rank.group().gather("the end of staging", new Packet().put(rows).bytes());
    Map<String, Long> byHost = new LinkedHashMap<>();
    for (int each = 0; each < counts.size(); each++) {
      String host = rank.group().members().get(each).host();
      byHost.merge(host, new Packet.Reader(counts.get(each)).whole(), Long::sum);
    }
    byHost.forEach(
        (host, count) ->
            rank.lines()
                .accept(Notice.info(host + " has " + Spelling.count(count, "training row"))));
  }

  /** The cluster manager clears these if an executor is killed. */
  private static String localFolder() {
    String usual =
        SparkEnv.get().conf().get("spark.local.dir", System.getProperty("java.io.tmpdir"));
    Stream<String> names = Stream.of("LOCAL_DIRS", "SPARK_EXECUTOR_DIRS", "SPARK_LOCAL_DIRS");
    String folders = names.map(System::getenv).filter(Objects::nonNull).findFirst().orElse(usual);
    return folders.split("[,:]", -1)[0];
  }
}
