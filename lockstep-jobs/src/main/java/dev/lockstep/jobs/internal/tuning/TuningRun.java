package dev.lockstep.jobs.internal.tuning;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobTemplate;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.JobYaml;
import dev.lockstep.jobs.internal.settings.TuneSection;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.TrainingRun;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.train.Listener;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a job through a search to the run folder of its best trial, as one of its ranks. */
public final class TuningRun extends FolderRun {
  private final JobTemplate template;
  private final TuneSection tune;
  private final TrainingRun first;
  private final Consumer<String> out;

  /** Reads and checks the job, but none of its data. {@code out} gets the lines of the table. */
  public static TuningRun of(Request request, Consumer<String> out) {
    JobText text = new JobText(request.job(), request.overrides());
    JobTemplate template = new JobTemplate(text, Job.folderOf(request.job()));
    TuneSection tune = TuneSection.read(text, template);
    if (!template.job().data().isValidated()) {
      throw text.root()
          .get("data")
          .get("validation")
          .error(
              "is needed, since trials are compared on validation rows. Give a file, or a fraction such as 0.1.");
    } else if (ClusterSection.usesServers(template.job().training().cluster().strategy())) {
      throw text.root()
          .get("cluster")
          .get("strategy")
          .error("needs parameter servers, but each trial trains in one process");
    }
    Path folder = request.out();
    Require.that(
        folder == null
            || template.job().files().stream()
                .noneMatch(file -> RunFolder.isModelFile(file, folder)),
        "a search would replace the model that its trials and best-job.yaml start from. Choose another --out.");
    return new TuningRun(request, template, tune, out);
  }

  private TuningRun(Request request, JobTemplate template, TuneSection tune, Consumer<String> out) {
    super(request, template.job().training());
    this.template = template;
    this.tune = tune;
    this.out = out;
    // It only prepares the data, so it is given no folder to look into.
    RunFolder.Intent fresh = new RunFolder.Intent(false, false, false);
    Request reading = new Request(request.job(), null, null, fresh, null, List.of());
    first = new TrainingRun(reading, template.job(), EvalMethod.ALL, null);
  }

  /** The job as it stands. */
  public TrainingRun first() {
    return first;
  }

  @Override
  public List<Path> namedPictures() {
    return first.namedPictures();
  }

  @Override
  public List<Path> files() {
    return first.files();
  }

  /** The space and the metric count with the data, which a training's resume compares too. */
  @Override
  protected CheckpointedJob describe(Path runFolder) {
    CheckpointedJob job = first.describe(runFolder);
    Map<String, String> lasting = new LinkedHashMap<>(job.data());
    lasting.putAll(searched());
    return new CheckpointedJob(job.job(), lasting, job.start(), null);
  }

  @Override
  protected List<Path> records(Path runFolder) {
    return Stream.concat(
            first.records(runFolder).stream(), RunFolder.searchFilesIn(runFolder).stream())
        .distinct()
        .toList();
  }

  @Override
  public Path run(Group ranks, Display display, Listener... others) {
    Map<String, String> settings = FlatSettings.ofRank(template.job().resolved());
    settings.putAll(searched());
    settings.put("tune.time", tune.time() == null ? "none" : Durations.spell(tune.time()));
    settings.put(
        "tune", List.of(tune.trials(), tune.sampler(), tune.prunes(), tune.seed()).toString());
    ranks.agree(settings);
    return together(ranks, display::show, () -> stageAndSearch(ranks, display, List.of(others)));
  }

  private Map<String, String> searched() {
    Map<String, String> settings = new LinkedHashMap<>();
    settings.put("tune.metric", tune.metric().isPresent() ? tune.metric().text() : "the default");
    tune.space()
        .dimensions()
        .forEach((key, values) -> settings.put("tune.space." + key, values.toString()));
    return settings;
  }

  private Path stageAndSearch(Group ranks, Display display, List<Listener> others) {
    if (ranks.rank() == 0 && request.out() != null && runFolder().resumes()) {
      SearchCheckpoints.requireOwn(checkpointsOf(folder()), runFolder().job());
    }
    FittedJob fitted = first.stageAhead(ranks, display);
    SearchMetric metric = SearchMetric.of(tune, fitted);
    Path runFolder = begin(ranks, display::show);
    Map<String, String> data = first.describe(runFolder).data();
    ranks.agree(data);
    display.onFolder(runFolder);
    TrialRunner.Source source = new TrialRunner.Source(request.job(), template, data, others);
    Search search = new Search(tune, metric, ownValues(fitted.job()));
    Path parent = ranks.rank() == 0 ? runFolder : RankMain.temporaryFolder();
    Disk.Content searching = scratch -> search(ranks, source, search, scratch, display::show);
    Disk.writing(parent, () -> Disk.withDrafts(parent, searching));
    return runFolder;
  }

  private void search(
      Group ranks, TrialRunner.Source source, Search search, Path scratch, Consumer<Notice> notes) {
    Path archive = scratch.resolve(SearchCheckpoints.BEST);
    Duration patience = ranks.session().variables().lockPatience();
    try (SearchFolder folder =
        ranks.rank() == 0 ? new SearchFolder(this, patience, archive, notes) : null) {
      SearchCheckpoints.Saved saved = restore(ranks, folder);
      search.include(saved.trials());
      TrialTable table = new TrialTable(search, tune.space().keys());
      SearchMonitor monitor = new SearchMonitor(table, notes, folder, saved.seconds());
      notes.accept(Notice.info(plan(search.metric, ranks.size())));
      try (Signals signals = hasCheckpoints() ? Signals.trap(monitor::onSignal) : null;
          TrialRunner runner = new TrialRunner(source, search, ranks, scratch.resolve("run"))) {
        new SearchLoop(ranks, search, runner, archive, monitor).run();
        if (folder != null) {
          table.lines().forEach(out);
          folder.conclude(table, template);
        }
      }
    }
  }

  private String plan(SearchMetric metric, int ranks) {
    String goal = (metric.higherIsBetter() ? "the highest " : "the lowest ") + metric.name();
    String limit =
        tune.time() == null
            ? "in " + Spelling.count(tune.trials(), "trial")
            : "for up to " + Durations.spell(tune.time());
    return "searching for "
        + goal
        + " "
        + limit
        + (ranks > 1 ? ", " + ranks + " trials at a time" : "");
  }

  private Map<String, String> ownValues(Job job) {
    Map<String, String> values = new LinkedHashMap<>();
    for (String key : tune.space().keys()) {
      JsonNode value = JobTemplate.valueOf(job, key);
      if (!value.isMissingNode()) {
        values.put(key, JobYaml.value(value));
      }
    }
    return values;
  }

  /** All ranks call it, and get what rank 0's folder has. */
  private static SearchCheckpoints.Saved restore(Group ranks, @Nullable SearchFolder folder) {
    Supplier<String> saved =
        () -> Json.MAPPER.valueToTree(requireNonNull(folder).restore()).toString();
    JsonNode json = Json.parse(fromFirst(ranks, "the earlier trials", saved));
    return Json.MAPPER.convertValue(json, SearchCheckpoints.Saved.class);
  }
}
