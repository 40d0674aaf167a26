package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.training.JobRun;
import dev.lockstep.jobs.internal.training.NextItemRun;
import dev.lockstep.jobs.internal.training.TrainingRun;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "train",
    description = "Trains the model that a job file describes.",
    sortOptions = false)
final class TrainCommand extends FolderCommand {

  @Parameters(
      paramLabel = "JOB.yaml",
      description = "Or a folder of pictures, or with --label a table's file.")
  Path job;

  @Option(
      names = "--label",
      paramLabel = "COLUMN",
      description = "Train on a table with no job file, to predict this column.")
  @Nullable String label;

  @Mixin ExtraRoles extras;
  @Mixin RoleFlags roleFlags;
  @Mixin DataServiceFlags dataService;

  @Override
  public void run() {
    Variables variables = launch.variables();
    Launching.unsetStatusFile();
    Optional<Roles> roles = roles(variables);
    Placement placement =
        roles
            .map(found -> found.placement(variables))
            .orElseGet(() -> ClusterEnvironments.detect(variables, meetingFolder()));
    String strategy = "cluster.strategy=" + Json.MAPPER.valueToTree(roleFlags.strategy());
    FolderRun.Request request =
        request(job, roleFlags.strategy().isEmpty() ? List.of() : List.of(strategy));
    EvalMethod evaluation =
        roles.map(Roles::evaluation).orElseGet(() -> extras.evaluation(roleFlags.evaluation()));
    Optional<Plan> plan =
        extras.count() > 0 && !RankMain.isLaunched()
            ? Optional.of(launch.localPlan(placement, extras.count()))
            : launch.plan(placement, 0);
    boolean readsFirst = plan.isEmpty() && main().ownsProcess && Libtorch.blasDependsOnThreads();
    if (plan.isEmpty() && !readsFirst) {
      preloadIfAlone(placement);
    }
    ProcessRole part =
        new ProcessRole(variables, placement, roles.orElse(null), roleFlags, meetingFolder());
    Supplier<JobRun> reading = () -> read(request, evaluation);
    JobRun run = plan.isPresent() ? reading.get() : part.read(() -> part.checked(reading.get()));
    if (readsFirst) {
      Libtorch.expectThreads(part.threads(run));
      preloadIfAlone(placement);
    }
    boolean resumable = false;
    try {
      if (plan.isPresent()) {
        List<String> more = new ArrayList<>(extras.arguments());
        more.addAll(dataService.arguments());
        Stream.ofNullable(label).forEach(column -> more.add("--label=" + column));
        more.add("--eval_method=" + Setting.spell(evaluation));
        Program.RankRoles each = extras.rankRoles(plan.get(), run, roleFlags.evaluation());
        startRanks(plan.get(), run, each, extras.compilation(), more);
      } else {
        beRank(run, part);
      }
    } catch (StoppedException e) {
      resumable = true;
      throw explained(e, placement);
    } finally {
      if (!resumable && placement.rank() == 0) {
        dataService.atEnd(this::show);
      }
    }
  }

  private JobRun read(FolderRun.Request request, EvalMethod evaluation) {
    List<String> overrides = request.overrides();
    boolean isNamedAsJob = job.toString().matches("(?is).*\\.ya?ml");
    if (label == null && Files.isDirectory(job) && DataFiles.holdsPictures(job)) {
      return runOf(JobText.ofPictures(job, overrides), request, evaluation);
    } else if (label == null) {
      try {
        return runOf(new JobText(job, overrides), request, evaluation);
      } catch (BadInputException e) {
        throw isNamedAsJob
            ? e
            : new BadInputException(
                e.getMessage() + "\nIf it is a table, add --label COLUMN.", e.getCause());
      }
    }
    Require.that(!isNamedAsJob, "--label takes a table in place of a job. A job has data.label.");
    Require.that(
        Files.isRegularFile(job),
        "--label needs a table in one file, and "
            + job
            + " is none. For a folder or a glob, draft a job with init.");
    return runOf(JobText.ofTable(job.getFileName(), label, overrides), request, evaluation);
  }

  private JobRun runOf(JobText text, FolderRun.Request request, EvalMethod evaluation) {
    if (!RecommenderSpec.isIn(text.tree())) {
      return new TrainingRun(
          request, Job.read(text, Job.folderOf(job)), evaluation, dataService.connection());
    }
    Require.that(
        dataService.connection() == null, "task: next_item does not go with a data service");
    return new NextItemRun(request, NextItemJob.read(text, Job.folderOf(job)), evaluation);
  }

  /** Empty for a job whose processes are all alike, and that no platform lists. */
  private Optional<Roles> roles(Variables variables) {
    if (!RankMain.isLaunched() || extras.count() == 0) {
      return roleFlags.roles(variables);
    }
    int rank = variables.count(Variables.RANK, 0);
    int size = variables.count(Variables.WORLD_SIZE, 1);
    return Optional.of(extras.roles(rank, size, roleFlags.evaluation()));
  }
}
