package dev.lockstep.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.prediction.RecommenderScores;
import dev.lockstep.jobs.internal.prediction.SavedRecommender;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.model.internal.files.ModelFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "evaluate", description = "Scores a trained model on labelled rows.")
final class EvaluateCommand extends Subcommand {
  @Mixin ReadingFlags reading;

  @Parameters(index = "1", paramLabel = "DATA", description = "A file, folder or glob.")
  Path data;

  @Option(names = "--json", description = "Print one JSON object.")
  boolean json;

  @Mixin LaunchFlags launch;
  @Mixin RoleFlags roleFlags;

  @Override
  public void run() {
    Variables variables = launch.variables();
    Optional<Roles> roles = roleFlags.scorers(variables);
    if (roles.isPresent() && !roles.get().own().trains()) {
      err().println(roles.get().own() + " has no part in an evaluation");
      return;
    }
    Placement placement =
        roles
            .map(found -> found.amongTrainers(variables))
            .orElseGet(() -> ClusterEnvironments.detect(variables, reading.folder));
    Optional<Plan> plan = launch.plan(placement, 0);
    if (plan.isPresent()) {
      startRanks(plan.get());
      return;
    }
    preloadIfAlone(placement);
    try (Group ranks = Group.join(placement, variables, reading.folder)) {
      ranks.guard(() -> evaluate(ranks));
    }
  }

  private void startRanks(Plan plan) {
    Require.that(ModelFiles.existIn(reading.folder), reading.folder + " holds no model");
    Stream<Path> model =
        ModelFiles.NAMES.stream().map(reading.folder::resolve).filter(Files::exists);
    List<Path> inputs =
        new ArrayList<>(Stream.concat(model, DataFiles.find(data).stream()).toList());
    if (!plan.isOnThisHost()) {
      inputs.addAll(
          SavedRun.namedPictures(reading.folder, reading.input(data, ReadingProgress.NONE)));
    }
    Launching.briefly(plan, inputs, this::forRanks);
  }

  private List<String> forRanks(Program.Paths paths) {
    List<String> words = new ArrayList<>(List.of("evaluate", "--device=" + reading.device));
    words.addAll(json ? List.of("--json") : List.of());
    words.addAll(reading.trust ? List.of("--trust") : List.of());
    reading.overrides.forEach(change -> words.add("--set=" + change));
    reading.thresholds.forEach(each -> words.add("--threshold=" + each));
    words.addAll(List.of("--", paths.of(reading.folder), paths.of(data)));
    return words;
  }

  private boolean evaluate(Group ranks) {
    boolean first = ranks.rank() == 0;
    if (SavedRecommender.isIn(reading.folder)) {
      Require.that(ranks.size() == 1, "a recommender is evaluated by one process");
      try (SavedRecommender run =
          SavedRecommender.open(reading.folder, reading.overrides, ReadingBar.on(err()))) {
        run.readEvents(data, 1, this::show);
        RecommenderScores scores = new RecommenderScores(run);
        print("users", scores.users(), scores.values());
      }
      return true;
    }
    try (SavedRun run =
        reading.open(data, err(), first ? ReadingBar.on(err()) : ReadingProgress.NONE)) {
      Map<String, Double> scores = run.evaluate(ranks, first ? this::show : notice -> {});
      if (first) {
        print("rows", run.rows(), scores);
      }
    }
    return true;
  }

  private void print(String counted, long count, Map<String, Double> scores) {
    if (json) {
      ObjectNode object = Json.object().put(counted, count);
      Json.putNumbers(object, scores);
      out().println(object);
    } else {
      out().printf(Locale.ROOT, "%-26s %d%n", counted, count);
      scores.forEach((name, value) -> out().printf(Locale.ROOT, "%-26s %.5g%n", name, value));
    }
  }
}
