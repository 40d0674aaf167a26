package dev.lockstep.jobs.internal.report;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.internal.Versions;
import dev.lockstep.jobs.internal.scoring.FoldScores;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import dev.lockstep.train.internal.TimelineSource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Watches a run on every rank, and on rank 0 writes what is there to see. It saves nothing in a
 * checkpoint.
 */
public final class Recorder implements Listener {
  public static final String PAGE = Page.NAME;
  public static final String TRACE = TraceFile.NAME;

  private static final int MOST_PERIODS = 4096;

  /** A job's {@code train.tensorboard} and {@code train.trace}. */
  public record Wishes(boolean tensorBoard, boolean trace) {
    public static Wishes read(Setting train) {
      return new Wishes(train.get("tensorboard").flag(true), train.get("trace").flag(false));
    }
  }

  /**
   * What only the kind of run knows.
   *
   * @param constant the scores of the {@code baseline}, by the names that the history has
   * @param model null for a run that has no labels of a table
   * @param sections to follow the summary
   * @param columns a summary of each by its name
   */
  public record Findings(
      Map<String, Double> constant,
      Baseline baseline,
      @Nullable TrainedModel model,
      List<Html> sections,
      Map<String, String> columns) {}

  private final Path folder;
  private final int fold;
  private final String title;
  private final Wishes wishes;
  private final boolean onTopic;
  private final Map<String, String> layout = new LinkedHashMap<>();

  /** Who could use the report and the timeline that this run replaces. */
  private final Map<Path, Disk.Content> access = new HashMap<>();

  private final List<Report> periods = new ArrayList<>();
  private @Nullable TensorBoard tensorBoard;
  private @Nullable Report lastStep;
  private @Nullable Bottleneck bottleneck;

  /** {@code fold} is that of a cross-validation, from 1, or else 0. */
  public Recorder(Path folder, int fold, String title, Wishes wishes, boolean onTopic) {
    this.onTopic = onTopic;
    this.fold = fold;
    this.folder = folder;
    this.title = title;
    this.wishes = wishes;
  }

  /** What a recorder has left in a run folder. */
  public static List<Path> filesIn(Path folder) {
    Stream<Path> own = Stream.of(PAGE, TRACE).map(folder::resolve).filter(Files::exists);
    return Stream.concat(own, TensorBoard.filesIn(folder).stream()).toList();
  }

  @Override
  public void onStart(Training training) {
    if (training.communicator().rank() > 0) {
      return;
    }
    for (Path stale : List.of(folder.resolve(PAGE), folder.resolve(TRACE))) {
      Disk.writing(stale, () -> access.put(stale, Disk.accessOf(stale)));
      Disk.writing(stale, () -> Files.deleteIfExists(stale));
    }
    if (training.steps() == 0 && fold <= 1) {
      TensorBoard.filesIn(folder).forEach(Disk::deleteFolder);
    }
    tensorBoard = wishes.tensorBoard() ? new TensorBoard(folder, fold, training.steps()) : null;
  }

  @Override
  public void afterStep(Training training, Report step) {
    lastStep = step;
  }

  @Override
  public void onLog(Training training, Report period) {
    if (periods.size() == MOST_PERIODS) {
      List<Report> all = List.copyOf(periods);
      periods.clear();
      IntStream.range(0, MOST_PERIODS / 2).forEach(half -> periods.add(all.get(2 * half)));
    }
    periods.add(period);
    trained("train", training, period);
  }

  @Override
  public void afterValidation(Training training, Report validation) {
    if (tensorBoard != null) {
      tensorBoard.validated(validation);
    }
  }

  @Override
  public void afterEpoch(Training training, Report epoch) {
    trained("epoch", training, epoch);
  }

  @Override
  public void onEnd(Training training, History history) {
    List<TimelineSummary> timelines = TimelineSource.timelines(training, wishes.trace());
    if (training.communicator().rank() > 0) {
      return;
    }
    Group group = training.communicator().group();
    List<Member> members = group.members();
    String hosts = Spelling.list(members.stream().map(Member::host).distinct().toList());
    String where = training.ranks() == members.size() ? "on " + hosts : "with parameter servers";
    layout.put("processes", training.ranks() + ", " + where);
    layout.put("rank 0", training.layout() + ", and " + Libtorch.blas());
    layout.put("device", training.device());
    layout.put(
        "steps",
        Decimals.brief((double) training.steps())
            + ", in "
            + Spelling.count(history.epochs().size(), "epoch"));
    long rows = history.epochs().stream().mapToLong(Report::rows).sum();
    double seconds = history.epochs().stream().mapToDouble(Report::seconds).sum();
    layout.put("rows per second", Decimals.brief(rows / seconds));
    Versions.all().forEach(layout::put);
    if (lastStep != null) {
      List<TimelineSummary> ranks =
          timelines.stream().filter(each -> each.replica() == 0 && each.seconds() > 0).toList();
      bottleneck =
          new Bottleneck(
              ranks,
              training.buffered().isPresent(),
              onTopic,
              training.isOnGpus(),
              TimelineSource.scaling(training),
              new Bottleneck.Cluster(
                  group.size(), group.localSize(), group.recovery().isElastic()));
    }
    if (wishes.trace()) {
      TraceFile.write(folder.resolve(TRACE), timelines);
    }
  }

  /** On rank 0, once the model is saved: writes the report, and says the run's last lines. */
  public void conclude(History history, Findings findings, Consumer<Notice> notes) {
    TrainedModel model = findings.model();
    FoldScores folds = model == null ? null : model.folds();
    boolean thresholdCameLater = model != null && model.thresholds().choosesAny();
    Page.write(
        folder,
        model == null ? "Training report" : model.title(),
        title,
        model == null
            ? SummarySection.of(history, findings.constant(), findings.baseline())
            : SummarySection.of(history, findings.constant(), model),
        folds == null ? Html.NONE : FoldsSection.of(folds, thresholdCameLater),
        Html.all(findings.sections().stream()),
        model == null ? Html.NONE : model.errors(),
        LearningCurves.of(history, periods, thresholdCameLater, folds != null),
        Page.properties("Columns", findings.columns()),
        bottleneck == null ? Html.NONE : Page.time(bottleneck),
        Page.properties("Layout", layout));
    access.keySet().removeIf(Files::notExists);
    access.forEach((file, old) -> Disk.writing(file, () -> old.writeTo(file)));
    if (bottleneck != null) {
      notes.accept(Notice.info(bottleneck.shares()));
      notes.accept(Notice.info(bottleneck.advice()));
      bottleneck.suggestions().forEach(line -> notes.accept(Notice.info(line)));
    }
    String timeline = wishes.trace() ? ", and the timeline in " + folder.resolve(TRACE) : "";
    notes.accept(Notice.info("the report is in " + folder.resolve(PAGE) + timeline));
  }

  private void trained(String group, Training training, Report period) {
    if (tensorBoard != null && lastStep != null) {
      tensorBoard.trained(group, period, lastStep.metric("learning_rate"), training.buffered());
    }
  }
}
