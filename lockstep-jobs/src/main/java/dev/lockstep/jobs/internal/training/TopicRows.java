package dev.lockstep.jobs.internal.training;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.settings.InitialModel;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.TopicSection;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.ValidationTable;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.LoadReport;
import dev.lockstep.nn.Module;
import dev.lockstep.train.internal.SampleStream;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a job that trains on a topic has in place of its tables and their staging. */
final class TopicRows {
  private final FolderRun run;
  private final TopicSection topic;
  private final @Nullable ValidationTable validation;

  /** It contacts no broker. */
  TopicRows(FolderRun run, Job job, TopicSection topic, ReadingProgress progress) {
    this.run = run;
    this.topic = topic;
    validation =
        job.data().hasSeparateValidation()
            ? new ValidationTable(job.data(), Job.folderOf(run.request.job()), progress)
            : null;
    Require.that(
        !job.thresholds().choosesAny(),
        "a threshold cannot be chosen for a topic, whose model is replaced as it trains. Give a number.");
  }

  /** A file of client properties is not among them, since other hosts get copies of these. */
  List<Path> files() {
    return validation == null ? List.of() : validation.files();
  }

  /** As {@link Staging#checksums}. */
  Map<String, String> checksums() {
    Map<String, String> checksums = new LinkedHashMap<>();
    checksums.put("the training data", topic.toString());
    if (validation != null) {
      checksums.put("the validation data", validation.checksum());
    }
    return checksums;
  }

  /** Fitted on a sample. A model to go on from needs none, but gains its new categories. */
  Encoders encoders(Fitting fitting, Consumer<Notice> notes) {
    Job job = fitting.job();
    Encoders encoders =
        Topics.load()
            .survey(topic, fitting.columns(), fitsAsItIs(job), notes)
            .map(profile -> fitting.encoders(profile, notes))
            .orElseGet(() -> ofInitialModel(job, notes));
    Require.that(
        encoders.features().of(ImageColumn.class).isEmpty(),
        "an image column names files beside a table, so it does not go with a topic");
    return encoders;
  }

  Staging.Staged stage(FittedJob fitted, Consumer<Notice> notes) {
    Features features = fitted.encoders().features();
    BatchLayout layout = new BatchLayout(features, fitted.target());
    Consumer<Module> write =
        module -> {
          run.requireFolder();
          fitted.save(module, run.folder());
          notes.accept(Notice.info("wrote the model to " + run.folder()));
        };
    SampleStream stream =
        new SampleStream(
            topic.toString(),
            layout.ofSample(),
            features,
            ranks -> Topics.load().open(topic, fitted, layout, ranks, notes),
            new SampleStream.Models(topic.modelEvery(), write));
    return new Staging.Staged(
        stream, validation == null ? null : validation.stage(fitted.encoders(), notes));
  }

  /** Whether {@code model.init} settles all that a sample would. */
  private static boolean fitsAsItIs(Job job) {
    InitialModel init = job.init();
    return init != null
        && init.hasEncoders()
        && !init.mayDiffer()
        && init.labels().stream().map(Label::name).toList().equals(job.data().labels())
        && init.labels().stream().allMatch(label -> Fitting.isAsAsked(job, label));
  }

  private static Encoders ofInitialModel(Job job, Consumer<Notice> notes) {
    InitialModel init = requireNonNull(job.init());
    Job sized = job.with(job.defaultsFor(0, init.features(), init.labels()));
    Encoders encoders =
        new Encoders(
            init.features(),
            init.labels(),
            List.of(),
            init.notation(),
            FittingRules.CURRENT,
            sized.settledDefaults());
    LoadReport unused = FirstWeights.report(FittedJob.of(job, encoders));
    String columns = Spelling.count(init.features().columns().size(), "column");
    notes.accept(Notice.info("model.init: kept the weights and the encoders of " + columns));
    return encoders;
  }
}
